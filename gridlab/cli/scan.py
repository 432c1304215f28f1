"""`gridlab scan`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from gridlab.cli import options


class Method(StrEnum):
    LEARNED = "learned"
    PAPER = "paper"


class Policy(StrEnum):
    CASE = "case"
    ECONOMIC = "economic"


class Security(StrEnum):
    N_1 = "n-1"
    INTACT = "intact"
    NONE = "none"


def scan(
    study: options.StudyName = "ieee39",
    data: options.Data = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The results folder.  [default: results/STUDY]")
    ] = None,
    variant: options.VariantName = None,
    policy: Annotated[Policy | None, Option(help="How units are committed and dispatched.")] = None,
    security: Annotated[Security | None, Option(help="What each hour is secured against.")] = None,
    budget: options.Budget = None,
    targets: Annotated[
        list[str] | None,
        Option("--target", metavar="NAME", help="A built-in target to scan. It can be repeated."),
    ] = None,
    n_1: Annotated[
        bool | None, Option("--n-1/--no-n-1", help="Solve every outage in every hour too.")
    ] = None,
    faults: Annotated[
        bool | None, Option(help="Simulate the study's faults in every hour too.")
    ] = None,
    method: Annotated[Method | None, Option(help="How hours are reduced.")] = None,
    representatives: Annotated[
        int | None, Option(metavar="M", help="How many representative hours to choose.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(metavar="PERCENT", help="Choose M so that the mean error is this.")
    ] = None,
    joint: Annotated[
        bool | None, Option("--joint/--no-joint", help="One set of hours for all targets.")
    ] = None,
    direction: Annotated[options.DirectionKind | None, Option(help="How load is raised.")] = None,
    from_areas: options.FromAreas = None,
    to_areas: options.ToAreas = None,
    store: options.StoreFolder = Path(".gridlab"),
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    device: options.DeviceChoice = options.Device.AUTO,
) -> None:
    """Scan every hour of a year, and choose the hours that represent it.

    An option takes the place of the study's setting. Set PREFECT_API_URL to use your own server.
    """
    from gridlab.cli.running import run_flow
    from gridlab.pipeline.scan import workflow
    from gridlab.pipeline.scan.plan import plan_scan
    from gridlab.report.terminal import results_text
    from gridlab.study import load_study
    from gridlab.study.variants import named_variant

    scanning = options.given(
        targets=tuple(targets) if targets else None, budget=budget, n_1=n_1, faults=faults
    )
    if direction or from_areas or to_areas:  # one choice, so none of the study's part in it stays
        scanning |= options.stress(direction, from_areas, to_areas)
    reducing = options.given(method=method and method.value, joint=joint)
    if representatives is not None or tolerance is not None:  # likewise
        reducing |= {"representatives": representatives, "tolerance_percent": tolerance}
    operating = options.given(policy=policy and policy.value, security=security and security.value)
    changed = {"operation": operating, "scan": scanning, "reduction": reducing}
    loaded = named_variant(options.override(load_study(study, data=data), **changed), variant)
    plan = loaded.owner.plan_results(
        out, loaded.suffix, lambda folder: plan_scan(loaded, store=store, out=folder, seed=seed)
    )

    workers = max(len(plan.series), len(plan.targets))
    results = run_flow(
        "scan:scan",
        plan,
        store,
        scheduler,
        device.value,
        most_workers=workers,
        workflow=workflow.scan,
    )
    print(results_text(results))
