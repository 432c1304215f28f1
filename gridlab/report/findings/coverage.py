"""What a scan did not study, so that silence is never read as a clean bill."""

from dataclasses import dataclass

from gridlab.report.blocks import Summary
from gridlab.report.outcome import FAULTS
from gridlab.report.words import counted


@dataclass(frozen=True)
class Gap:
    subject: str  # as inside a sentence
    remedy: str


def left_out(summary: Summary) -> list[Gap]:
    """The gaps that could change the verdict."""
    security, targets, gaps = summary["security"], summary["targets"], []
    if unjudged := security["outages"] - security["outages_judged"]:
        gaps.append(Gap(f"the other {counted(unjudged, 'outage')}", "Scan with --n-1."))
    if not targets.keys() & {"load_margin", "n1_load_margin"}:
        gaps.append(Gap("the load margin", "Scan with --target load_margin."))
    if "n1_load_margin" not in targets:
        gaps.append(Gap("the load margin after outages", "Scan with --n-1."))
    if FAULTS not in targets:
        gaps.append(Gap("transient stability", "Scan with --faults."))
    for name, found in targets.items():
        if found["estimated_hours"] and (name == FAULTS or "criterion" in found):
            hours = counted(found["estimated_hours"], "hour")
            subject = f"the exact {found['quantity']['words']} in {hours}"
            gaps.append(Gap(subject, "Scan with --budget 1."))
    return gaps
