"""A year: check its study, and scan it.

A study is a file or a built-in name, or sections given as keywords, or both: the keywords then
take the place of its settings. In them, a pandapower net or a DataFrame may stand for a file.
"""

from pathlib import Path
from typing import Any, Literal

from gridlab.api.arguments import PathText, checked
from gridlab.api.folders import check_seed, in_folders
from gridlab.api.results import Scan
from gridlab.errors import InputError
from gridlab.pipeline.check import readiness
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.work import Workers
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.study.variants import named_variant


@checked
def check(
    study: PathText | None = None, *, data: PathText | None = None, **sections: Any
) -> list[str]:
    """Every problem of the study, each with its place and what to do. Empty if it is ready."""
    try:
        readiness(find_study(study, data=data, sections=sections))
    except InputError as error:
        return str(error).splitlines()
    return []


@checked
def scan(
    study: PathText | None = None,
    *,
    variant: str | None = None,
    out: PathText | None = None,
    store: PathText | None = None,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    data: PathText | None = None,
    **sections: Any,
) -> Scan:
    """Scan every hour in this process, with the results of `gridlab scan`.

    Nothing stays on disk unless asked for: `out` is a folder for the results and the report, and
    `store` is one that keeps finished stages for the next scan.
    """
    # These are slow to import, and `check` needs neither.
    from gridlab.pipeline.scan import workflow
    from gridlab.reduction.runtime import usable_device

    check_seed(seed)
    loaded = named_variant(study_from(find_study(study, data=data, sections=sections)), variant)

    def run(stages: Path, folder: Path) -> Scan:
        plan = plan_scan(loaded, store=stages, out=folder, seed=seed)
        return Scan(workflow.scan(plan, Workers(usable_device(device))))

    return in_folders(run, store, out)
