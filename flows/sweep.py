"""The fault sweep: simulate every scenario's faults in chunks, and gather them in one table."""

from prefect import flow
from prefect.futures import PrefectFuture

from gridlab.dynamics.settings import Integration
from gridlab.flows.artifacts import publish_artifacts
from gridlab.flows.work import Work
from gridlab.store.entries import Entry
from gridlab.store.results import Results
from gridlab.sweep_plan import SweepPart, SweepPlan
from gridlab.tasks.sweep import publish_sweep, simulate_faults


@flow(flow_run_name="sweep {plan.name}", validate_parameters=False, persist_result=False)
def sweep(plan: SweepPlan) -> Results:
    """Run with a `DaskTaskRunner`."""
    work = Work(plan.parts[0].system, "cpu")
    futures = {part.name: simulate_part(part, plan.integration) for part in plan.parts}
    simulated = [
        work.gather(f"Simulate faults: {name}", chunks) for name, chunks in futures.items()
    ]
    results = publish_sweep(plan, simulated)
    publish_artifacts(results)
    return results


def simulate_part(part: SweepPart, integration: Integration) -> list[PrefectFuture[Entry]]:
    how = integration, part.slack, part.q_limits, bool(part.measurement_files)
    return [simulate_faults.submit(part.system, cases, *how) for cases in part.chunks]
