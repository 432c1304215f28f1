"""What the dashboard calls a task. This module does not import Prefect."""

from collections.abc import Callable, Mapping
from typing import Any

from gridlab.pipeline.scan.targets import NAMES, built_in_target

_TITLES = {  # where the stage's own name would tell a user too little
    "schedule_hours": "Schedule the units",
    "label_hours": "Evaluate hours",
    "ask_next": "Choose the next hours",
    "estimate_hours": "Complete the year",
    "cluster_hours": "Choose representative hours",
    "hold_hours": "Judge hours with their dispatch held",
    "cure_hours": "Seek cures",
    "search_plan": "Search for reinforcements",
    "publish_sweep": "Publish the faults",
    "simulate_near_boundary": "Simulate faults near the stability limit",
    "ration_labels": "Choose the cases to label",
    "train_member": "Train a network",
    "keep_version": "Store the model",
    "publish_version": "Publish the model's scores",
}


def title_of(stage: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """As in "Evaluate hours: load margin". A user's target goes by its name."""
    title = _TITLES.get(stage.__name__) or stage.__name__.replace("_", " ").capitalize()
    target = arguments.get("target")
    if not isinstance(name := getattr(target, "name", target), str):
        return title
    quantity = built_in_target(name).quantity if name in NAMES else None
    return f"{title}: {quantity.words if quantity else name}"
