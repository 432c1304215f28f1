"""Users' names in a CSV file."""

import pandas as pd


def spreadsheet_text(names: pd.Series) -> pd.Series:
    """With an apostrophe before any name that a spreadsheet would run as a formula."""
    return names.str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
