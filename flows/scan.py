"""The annual scan: operate the year, label its hours, learn what drives them, and reduce it."""

from prefect import flow

from gridlab.flows.artifacts import publish_artifacts
from gridlab.flows.scan_steps import ScanSteps
from gridlab.plan import Plan
from gridlab.store.results import Results


@flow(flow_run_name="scan {plan.name}", validate_parameters=False, persist_result=False)
def scan(plan: Plan, device: str = "auto") -> Results:
    """Run with a `DaskTaskRunner`. Between steps pass entries of the store, one for each target."""
    steps = ScanSteps(plan, device)

    chunks = steps.operate()
    labels = steps.label(chunks, steps.ask_first(chunks), earlier={})
    rankings = steps.rank_features(chunks, labels)
    while asked := steps.ask_next(chunks, labels, rankings):  # only under a budget
        labels = steps.label(chunks, asked, earlier=labels)
    estimates = steps.estimate(chunks, labels, rankings)
    members = steps.cluster(chunks, estimates, rankings)
    explained = steps.explain_worst(chunks, labels, estimates)
    outages = steps.solve_outages(chunks)  # only with N-1

    results = steps.publish(chunks, outages, explained, labels, rankings, estimates, members)
    publish_artifacts(results)
    return results
