"""Compare, headroom and reinforce as Prefect flows. Each runs a scan's tasks, and then these:

compare      a scan of each side, or hold_hours where its dispatch is held ─► publish_comparison
headroom     operate_hours ─► measure_headroom, by direction and chunk ─► publish_headroom
reinforce    cure_hours ─► search_plan ─► operate_hours to cure_hours, by step ─► publish_plan
"""

from prefect import flow

from gridlab.flows.work import DaskWorkers
from gridlab.pipeline.planning import compare as comparing
from gridlab.pipeline.planning import headroom as measuring
from gridlab.pipeline.planning import reinforce as reinforcing
from gridlab.store.results import Results


@flow(flow_run_name="compare {plan.name}", validate_parameters=False, persist_result=False)
def compare(plan: comparing.ComparePlan, device: str = "auto") -> Results:
    return comparing.compare(plan, DaskWorkers(plan.to_scan[0].grid, device))


@flow(flow_run_name="headroom {plan.name}", validate_parameters=False, persist_result=False)
def headroom(plan: measuring.HeadroomPlan, device: str = "auto") -> Results:
    return measuring.headroom(plan, DaskWorkers(plan.scan.grid, device))


@flow(flow_run_name="reinforce {plan.name}", validate_parameters=False, persist_result=False)
def reinforce(plan: reinforcing.ReinforcePlan, device: str = "auto") -> Results:
    return reinforcing.reinforce(plan, DaskWorkers(plan.scan.grid, device))
