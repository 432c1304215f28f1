"""Results for people to read."""

REPORT_FILE = "report.html"
