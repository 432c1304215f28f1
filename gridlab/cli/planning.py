"""`gridlab compare`, `gridlab reinforce` and `gridlab headroom`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gridlab.cli import options

if TYPE_CHECKING:
    from gridlab.study import LoadedStudy


def _out(suffix: str) -> object:
    return Option(metavar="DIR", help=f"The results folder.  [default: results/STUDY-{suffix}]")


def compare(
    sides: Annotated[
        list[str],
        Argument(metavar="STUDY | A B...", help="A study with variants, or results or studies."),
    ],
    variants: Annotated[
        list[str] | None,
        Option("--variant", metavar="NAME", help="Only this variant. It can be repeated."),
    ] = None,
    hold_dispatch: Annotated[
        bool, Option("--hold-dispatch", help="Keep the study's own operation in every variant.")
    ] = False,
    budget: options.Budget = None,
    data: options.Data = None,
    out: Annotated[Path | None, _out("compare")] = None,
    store: options.StoreFolder = Path(".gridlab"),
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    device: options.DeviceChoice = options.Device.AUTO,
) -> None:
    """Set a study's variants, or any scans, side by side. The first is the reference."""
    from gridlab.pipeline.planning import compare as comparing
    from gridlab.pipeline.work import Workers
    from gridlab.report.terminal import results_text
    from gridlab.store.owners import Owner
    from gridlab.store.results import Results

    given = comparing.read_sides(sides, data, {"scan": options.given(budget=budget)})
    named = comparing.sides_of(given, variants or (), hold=hold_dispatch)
    first = given[0]
    owner = Owner(next(iter(named))) if isinstance(first, Results) else first.owner
    plan = owner.plan_results(
        out, "-compare", lambda at: comparing.plan_comparison(named, store=store, out=at, seed=seed)
    )
    if not plan.to_scan:
        print(results_text(comparing.compare(plan, Workers())))
        return
    from gridlab.cli.running import run_flow

    run = "planning:compare", plan, store, scheduler, device.value
    workers = len(plan.to_scan[0].series)
    print(results_text(run_flow(*run, most_workers=workers, workflow=comparing.compare)))


def reinforce(
    study: options.StudyName,
    variant: options.VariantName = None,
    budget: options.Budget = None,
    data: options.Data = None,
    out: Annotated[Path | None, _out("reinforce")] = None,
    store: options.StoreFolder = Path(".gridlab"),
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    device: options.DeviceChoice = options.Device.AUTO,
) -> None:
    """Propose a plan for the hours that need investment, and verify each step on the whole year."""
    from gridlab.cli.running import run_flow
    from gridlab.pipeline.planning import reinforce as reinforcing
    from gridlab.report.terminal import results_text

    loaded = _loaded(study, data, variant, budget)
    plan = loaded.owner.plan_results(
        out,
        f"{loaded.suffix}-reinforce",
        lambda at: reinforcing.plan_reinforcing(loaded, store=store, out=at, seed=seed),
    )
    run = "planning:reinforce", plan, store, scheduler, device.value
    workers = len(plan.scan.series)
    print(results_text(run_flow(*run, most_workers=workers, workflow=reinforcing.reinforce)))


def headroom(
    study: options.StudyName,
    buses: Annotated[
        list[str] | None,
        Option("--bus", metavar="N", help="A bus's number, or all. It can be repeated."),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        Option("--kind", metavar="KIND", help="load (the default) or generation, or each in turn."),
    ] = None,
    from_areas: options.FromAreas = None,
    to_areas: Annotated[
        list[str] | None,
        Option("--to-area", metavar="AREA", help="For a transfer: where generation gives way."),
    ] = None,
    power_factor: Annotated[float, Option(metavar="PF", help="Of new load, lagging.")] = 0.95,
    mw: Annotated[
        float | None, Option(metavar="MW", help="Give the energy that this connection would lose.")
    ] = None,
    variant: options.VariantName = None,
    budget: options.Budget = None,
    data: options.Data = None,
    out: Annotated[Path | None, _out("headroom")] = None,
    store: options.StoreFolder = Path(".gridlab"),
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    device: options.DeviceChoice = options.Device.CPU,
) -> None:
    """Find the MW that a bus can take in every hour, or that can move between areas."""
    from gridlab.cli.running import run_flow
    from gridlab.pipeline.planning import headroom as measuring
    from gridlab.report.terminal import results_text

    loaded = _loaded(study, data, variant, budget)
    asked = buses or (), kinds or (), from_areas or (), to_areas or ()
    additions = measuring.additions_of(loaded.grid, *asked, power_factor)
    plan = loaded.owner.plan_results(
        out,
        f"{loaded.suffix}-headroom",
        lambda at: measuring.plan_headroom(loaded, additions, mw, store=store, out=at, seed=seed),
    )
    run = "planning:headroom", plan, store, scheduler, device.value
    workers = len(plan.scan.series) * len(additions)
    print(results_text(run_flow(*run, most_workers=workers, workflow=measuring.headroom)))


def _loaded(
    study: str, data: Path | None, variant: str | None, budget: float | None
) -> "LoadedStudy":
    from gridlab.study import load_study
    from gridlab.study.variants import named_variant

    loaded = options.override(load_study(study, data=data), scan=options.given(budget=budget))
    return named_variant(loaded, variant)
