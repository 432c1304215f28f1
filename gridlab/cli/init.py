"""`gridlab init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put the study.")],
) -> None:
    """Write a commented study with sample files. It runs as it is, and replaces nothing."""
    from gridlab.studies.sample import FILES, write_sample_study

    write_sample_study(folder)
    print(f"Wrote {', '.join(FILES)} in {folder}.")
    print("Try gridlab check and gridlab scan on that folder, then put your own files in.")
