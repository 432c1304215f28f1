"""Results for people to read.

`findings` and `plots` turn a summary and its tables into the plain data of `blocks`. `page`,
`terminal` and `dashboard` each show those blocks, and add no words of their own.
"""

REPORT_FILE = "report.html"

# On the dashboard's server.
REPORTS_PATH = "/reports"
STUDIES_PATH = "/v2/artifacts?name=-status"
