"""The annual scan as a Prefect flow. Its workflow submits these tasks:

schedule_hours                                      the whole year at once
      │
operate_hours ────────────────┐                     one for each chunk of hours
      │                       │
      │                 solve_outages ─────────┐    only with N-1
      │                       │                │
 label_hours ◄──────────┬─────┘                │
      │                 │                      │
rank_features ────► ask_next                   │    only under a budget, in rounds
      │                                        │
estimate_hours ───────────────┐                │
      │                       │                │
cluster_hours        explain_worst_hours  cure_hours
      │                       │                │
publish_results ◄─────────────┴────────────────┘
"""

from prefect import flow

from gridlab.flows.work import DaskWorkers
from gridlab.pipeline.scan import workflow
from gridlab.pipeline.scan.plan import ScanPlan
from gridlab.store.results import Results


@flow(flow_run_name="scan {plan.name}", validate_parameters=False, persist_result=False)
def scan(plan: ScanPlan, device: str = "auto") -> Results:
    """Run with a `DaskTaskRunner`."""
    return workflow.scan(plan, DaskWorkers(plan.grid, device))
