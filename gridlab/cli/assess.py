"""`gridlab tsa assess` and `gridlab tsa explain`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gridlab.cli import options

Recording = Annotated[
    Path, Argument(metavar="FILE", help="The machines' measurements: .csv, .parquet or .xlsx.")
]
FaultTime = Annotated[
    str, Option(metavar="T", help="When the fault began, in the file's seconds or time stamps.")
]
ClearingTime = Annotated[str, Option(metavar="T", help="When it was cleared, on the same clock.")]
ModelVersion = Annotated[
    int | None, Option(metavar="N", help="A stored version, in place of the live one.")
]
Offline = Annotated[
    list[str] | None,
    Option(metavar="MACHINE", help="A machine that was not running; repeat it, or use commas."),
]
AsJson = Annotated[bool, Option("--json", help="Print only JSON.")]


def assess(
    study: options.StudyName,
    file: Recording,
    fault_time: FaultTime,
    clearing_time: ClearingTime,
    store: options.StoreFolder = Path(".gridlab"),
    version: ModelVersion = None,
    offline: Offline = None,
    data: options.Data = None,
    as_json: AsJson = False,
) -> None:
    """Say from a recording of a fault whether the machines will stay in step."""
    from gridlab.assessment import Assessor
    from gridlab.report.assessment import assessment_text

    found = Assessor(study, store=store, version=version, data=data).assess(
        file, fault_time=fault_time, clearing_time=clearing_time, offline=offline or ()
    )
    report = found.summary
    print(json.dumps(report, indent=2, allow_nan=False) if as_json else assessment_text(report))


def explain(
    study: options.StudyName,
    file: Recording,
    fault_time: FaultTime,
    clearing_time: ClearingTime,
    store: options.StoreFolder = Path(".gridlab"),
    version: ModelVersion = None,
    offline: Offline = None,
    data: options.Data = None,
    as_json: AsJson = False,
) -> None:
    """Assess a recording, and say which machines, quantities and instants led to the answer."""
    from gridlab.assessment import Assessor
    from gridlab.report.assessment import explanation_text

    found = Assessor(study, store=store, version=version, data=data).explain(
        file, fault_time=fault_time, clearing_time=clearing_time, offline=offline or ()
    )
    report = found.summary
    print(json.dumps(report, indent=2, allow_nan=False) if as_json else explanation_text(report))
