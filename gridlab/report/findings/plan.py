"""A plan of reinforcements. Every figure in it is from a whole year."""

from collections.abc import Iterator

from gridlab.report.blocks import (
    Block,
    Chapter,
    Explanation,
    Heading,
    Notice,
    Plot,
    Read,
    Section,
    Summary,
    table,
)
from gridlab.report.findings.changes import TOTALS
from gridlab.report.plots.charts import BLUE, RED, bars, ranked_bars
from gridlab.report.words import clock, counted, joined, number, percent

PLAN_FILE, STUDY_FILE = "plan.parquet", "plan.toml"

_BUILT = {
    "capacitor": "a switched capacitor of {size:g} Mvar at {element}",
    "reactor": "a switched reactor of {size:g} Mvar at {element}",
    "dynamic": "±{size:g} dynamic Mvar at {element}",
    "uprate": "{element} uprated to {size:g} MVA",
    "parallel": "{circuits} beside {element}",
    "own": "{element}",
}
_NO_CANDIDATE = {
    "reserve": "It needs generation, which no network gives. Add a unit as a candidate.",
    "fault": "Candidates are not tried against faults.",
}
_NO_CANDIDATE["balance"] = _NO_CANDIDATE["other"] = _NO_CANDIDATE["reserve"]
_NOTABLE = 0.005  # of a total, for its rise to be listed


def plan_chapter(summary: Summary, read: Read) -> Chapter:
    plan = summary["plan"]
    base, steps = plan["base"], plan["steps"]
    return Chapter(
        subject="a plan of reinforcements",
        scope=f"A plan for {counted(base['hours'], 'hour')}, verified on them all at each step.",
        verdict=list(_verdict(plan)),
        headlines=[],
        findings=[*_notices([base, *steps][-1]), *_steps(base, steps)],
        sections=[
            Section(title, blocks, printed=True)
            for title, blocks in (
                ("What is left", list(_left(plan["left"]))),
                ("Verified and not kept", list(_rejected(plan["rejected"]))),
            )
            if blocks
        ],
    )


def _built(step: Summary) -> str:
    return joined(
        [
            _BUILT[item["kind"]].format(**item, circuits=counted(int(item["size"]), "circuit"))
            for item in step["items"]
        ]
    )


def _verdict(plan: Summary) -> Iterator[str]:
    base, steps = plan["base"], plan["steps"]
    before, last = base["hours_failing"], [base, *steps][-1]
    if not before:
        yield "No hour needs investment."
    elif last["hours_failing"] == before:
        yield f"No candidate helps the {counted(before, 'hour')} in need of investment."
    if not steps:
        return
    items = sum(len(step["items"]) for step in steps)
    cost = f"{counted(items, 'reinforcement')}, at {last['total_cost']:,.0f} in all"
    if last["hours_failing"] < before:
        yield (
            f"With {cost}, the hours that need investment fall from {before:,} to "
            f"{last['hours_failing']:,}, or by {percent(1 - last['hours_failing'] / before)}."
        )
    else:
        yield f"The plan has {cost}, which securing would repay."
    was, now = base["securing_cost"], last["securing_cost"]
    if round(was or 0) and now is not None:
        yield f"The cost of securing goes from {was:,.0f} to {now:,.0f}."
    yield f"It is a good plan, if perhaps not the cheapest. {STUDY_FILE} has it as variants."


def _notices(last: Summary) -> Iterator[Block]:
    if last["outages_judged"] < last["outages"]:
        yield Notice(
            f"Hours are judged by a watch list of {last['outages_judged']:,} of the "
            f"{last['outages']:,} outages. Set n_1 = true under [scan] to verify with them all."
        )
    if unsought := last["hours_with_no_cure_sought"]:
        yield Notice(
            f"No cure was sought for {counted(unsought, 'hour')} that the plan leaves failing. "
            "They are counted as needing investment."
        )


def _worse(step: Summary) -> str:
    changes, found = step["changes"], []
    if newly := step["hours_newly_failing"]:
        found.append(f"investment newly needed in {counted(newly, 'hour')}")
    if others := changes["hours"]["made_worse"] - newly:
        found += [f"{counted(others, 'other hour')} made worse"] * (others > 0)
    found += [
        f"{name} in {counted(now - was, 'more hour')}"
        for name, (was, now) in changes["criteria"].items()
        if now > was
    ]
    found += [
        f"{TOTALS[name][0].lower() + TOTALS[name][1:]} up by {now - was:,.0f}"
        for name, (was, now) in changes["totals"].items()
        if None not in (was, now) and now - was > max(_NOTABLE * abs(was), 0.5)
    ]
    return "; ".join(found) or "nothing"


def _steps(base: Summary, steps: list[Summary]) -> Iterator[Block]:
    if not steps:
        return
    rows = [
        {
            "Step": count or "Now",
            "Cost so far": number(step.get("total_cost", 0)),
            "Hours needing investment": number(step["hours_failing"]),
            "Hours secure": number(step["hours_secure"]),
            "Cost of securing": number(step["securing_cost"]),
            "Build": _built(step) + ", to save on securing" * (step["purpose"] == "securing")
            if count
            else None,
        }
        for count, step in enumerate([base, *steps])
    ]
    yield table(rows)
    names = [f"Step {count}" if count else "Now" for count in range(len(rows))]
    stacks = [
        bars(colour, x=[step[key] for step in (base, *steps)], name=name)
        for key, name, colour in (
            ("hours_failing", "Need investment", RED),
            ("hours_operation", "An operator can cure them", BLUE),
        )
    ]
    yield Plot(ranked_bars(names, stacks, x="Hours"))
    yield Heading("What each step makes worse")
    yield Explanation(
        "Each step is set against the one before. The year is committed and secured anew, so a few "
        "hours near a limit change sides at any step."
    )
    yield table([{"Step": count, "Worse": _worse(step)} for count, step in enumerate(steps, 1)])


def _left(obstacles: list[Summary]) -> Iterator[Block]:
    def why(found: Summary) -> str:
        if found["tried"]:
            return f"{counted(found['tried'], 'candidate')} for it eased it no further."
        unseen = "No candidate cured it in the hours that were searched, or it was not among them."
        return _NO_CANDIDATE.get(found["kind"], unseen)

    rows = [
        {
            "Hours": number(found["hours"]),
            "For example": clock(found["time"]),
            "Obstacle": found["obstacle"],
            "Why it is left": why(found),
        }
        for found in obstacles
    ]
    if rows:
        yield table(rows, "The commonest obstacles", total=len(rows))


def _rejected(steps: list[Summary]) -> Iterator[Block]:
    rows = [
        {
            "Hours needing investment": number(step["hours_failing"]),
            "Cost of securing": number(step["securing_cost"]),
            "Added to the plan": _built(step),
        }
        for step in steps
    ]
    if rows:
        yield "The whole year did not bear out what the search promised for these."
        yield table(rows)
