"""`gridlab check`."""

from gridlab.cli import options


def check(study: options.StudyName, data: options.Data = None) -> None:
    """Read and validate a study, and list all its faults. Nothing is run or written."""
    from gridlab.studies.check import readiness
    from gridlab.studies.source import find_study

    print(readiness(find_study(study, data=data)))
