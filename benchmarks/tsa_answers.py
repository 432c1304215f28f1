"""What a user gets from a year's classifier, beside what its report says.

    python benchmarks/tsa_answers.py [STUDY...] [--data DIR] [--seeds N] [--keep DIR] [--json]

Each study is scanned once, and trained with its own settings for each seed. `sample` is the study
of `gridlab init`. Random faults of the study, in random hours, then go from `simulate` to `assess`,
with no machine named as offline. Few are unstable, so more of those are drawn to count the misses.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import gridlab
from gridlab.dynamics.sweep import sweep, sweep_cases
from gridlab.errors import InputError
from gridlab.pipeline.faults.points import scanned_hours
from gridlab.pipeline.faults.single import Event, simulate_fault
from gridlab.pipeline.learn.plan import plan_learning
from gridlab.pipeline.learn.workflow import learn
from gridlab.pipeline.work import Workers
from gridlab.store.results import Results
from gridlab.study import LoadedCase, load_case
from gridlab.study.sample import write_sample_study
from gridlab.tsa.scores import score_answers

HOURS, FAULTS_AN_HOUR = 600, 60  # to draw from


def drawn(case: LoadedCase, scan: Results, random: int, unstable: int) -> pd.DataFrame:
    """A row for each fault. Those that `is_random` are a sample of all that have a label."""
    rng, hours = np.random.default_rng(11), scan.table("hours.parquet").num_rows
    points = scanned_hours(case, scan, np.sort(rng.permutation(hours)[:HOURS]))
    settings = replace(case.settings.dynamics, sample=FAULTS_AN_HOUR)
    faults = sweep_cases(points.lines, len(points.points), settings, seed=11)
    table, _ = sweep(
        points.solve(), points.dynamics, *faults, settings.integration(), measure=False
    )
    table = table.join(points.about, on="point").dropna(subset="label")
    table = table.sample(frac=1, random_state=rng).reset_index(drop=True)
    table["is_random"] = table.index < random
    return table[table["is_random"] | table.index.isin(table.index[table["label"] == 0][:unstable])]


def recordings(case: LoadedCase, scan: Results, faults: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for fault in faults.itertuples():
        event = Event(
            bus=None,
            line=fault.line,
            position=fault.position,
            kind=fault.kind,
            reactance_pu=fault.reactance_pu,
            duration_s=fault.duration_s,
            trips=(fault.line,) * case.settings.dynamics.trip,
            delay_s=0.0,
            backup_trips=(),
        )
        simulated = simulate_fault(case, event, hour=(scan, str(fault.time)), critical=False)
        assert simulated.report["label"] == fault.label
        yield simulated.trajectory().to_frame()


def answer(assessor: gridlab.Assessor, table: pd.DataFrame, duration_s: float) -> tuple[str, Any]:
    """With its cause, if it is uncertain."""
    try:
        found = assessor.assess(table, fault_time=0, clearing_time=duration_s)
    except InputError:
        return "uncertain", "refused"
    return found.answer, found.summary["cause"]


def measure(name: str, options: argparse.Namespace, folder: Path) -> Iterator[dict[str, Any]]:
    study, data = name, options.data if name == "rts-gmlc" else None
    if name == "sample" and not Path(study := str(folder / name)).exists():
        write_sample_study(Path(study))
    case, store = load_case(study, data=data), folder / "store"
    if not (scanned := folder / f"scan-{case.name}").exists():
        gridlab.scan(study, data=data, store=store, out=scanned, device="cpu")
    scan, models = Results.open(scanned), []
    for seed in range(options.seeds):
        start, out = time.process_time(), folder / f"{case.name}-{seed}"
        plan = plan_learning(case, scan, store=store, out=out, seed=seed)
        summary = learn(plan, Workers()).summary
        assessor = gridlab.Assessor(study, store=store, data=data)
        models.append((assessor, summary, time.process_time() - start))

    (year,) = plan.topologies  # whose hours are the same for every seed
    trained_in = year.part.about.frame("about")["time"][np.array(year.point_roles) == "training"]
    faults = drawn(case, scan, options.faults, options.unstable)
    said = [
        [answer(assessor, table, duration_s) for assessor, _, _ in models]
        for table, duration_s in zip(
            recordings(case, scan, faults), faults["duration_s"], strict=True
        )
    ]
    for seed, (_, summary, cpu_s) in enumerate(models):
        found = faults.join(pd.DataFrame([each[seed] for each in said], faults.index))
        found = found.rename(columns={0: "answer", 1: "cause"})
        random, unstable = found[found["is_random"]], found[found["label"] == 0]
        scores = score_answers(random["label"], random["answer"])
        new = random[~random["time"].isin(trained_in)]
        yield {
            "study": name,
            "seed": seed,
            "uncertain": scores["uncertain_share"],
            "in_new_hours": score_answers(new["label"], new["answer"])["uncertain_share"],
            "reported": summary["assessed"]["uncertain_share"],
            "reported_in_test": summary["test"]["three_answers"]["uncertain_share"],
            "missed": int((unstable["answer"] == "stable").sum()),
            "unstable": len(unstable),
            "false_alarm_rate": scores["false_alarm_rate"],
            "causes": random["cause"].value_counts().to_dict(),
            "attempts": summary["gate"]["attempts"],
            "training_cpu_s": round(cpu_s),
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("studies", nargs="*", default=["sample", "ieee39", "rts-gmlc"])
    parser.add_argument("--data", type=Path, metavar="DIR", help="a local RTS-GMLC")
    parser.add_argument("--seeds", type=int, default=3, metavar="N")
    parser.add_argument("--faults", type=int, default=500, metavar="N", help="at random")
    parser.add_argument("--unstable", type=int, default=600, metavar="N", help="at most")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="to keep and reuse the results")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    options = parser.parse_args()
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        rows = [row for name in options.studies for row in measure(name, options, folder)]
    print(json.dumps(rows, indent=2) if options.json else pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
