"""Plans against exhaustive search, closed forms, and fresh scans of what they propose."""

import tomllib
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.grid.case import Case
from gridlab.pipeline.scan.plan import plan_scan
from gridlab.pipeline.scan.workflow import Steps
from gridlab.pipeline.work import Workers
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.study.variants import named_variant
from tests.command import assert_refused
from tests.command import gridlab as command
from tests.flows.inline import inline
from tests.planning.studies import FIXED, LEVELS, TIME, feeder, ring, sources, write_study
from tests.year.small import bus, far_end_pu, line, unit

PROJECTS = {
    "uprate a": {"set_rating": [{"branch": "a", "rating_mva": 300}]},
    "uprate e": {"set_rating": [{"branch": "e", "rating_mva": 300}]},
    "uprate both": {"set_rating": [{"branch": name, "rating_mva": 300} for name in "ae"]},
    "second a": {"add_branch": [{"like": "a"}]},
    "second e": {"add_branch": [{"like": "e"}]},
    "bank at 2": {"add_shunt": [{"bus": 2, "mvar": 120, "steps": 4}]},
    "gas at 2": {"add_unit": [{"bus": 2, "p_max_mw": 130, "cost_per_mwh": 80}]},
}


def joined(names):
    lists = {}
    for name in names:
        for key, items in PROJECTS[name].items():
            lists[key] = lists.get(key, []) + items
    return lists


def investment(scan):
    return scan.summary["security"]["hours_investment"]


def hours_to_invest_in(study, changes):
    """By the steps of a scan that decide that, which are quicker than a whole one."""
    sections = {"variants": [{"name": "x", **changes}]}
    varied = named_variant(study_from(find_study(study, sections=sections)), "x")
    plan = plan_scan(varied, store=study.parent / "exhaustive", out=study.parent / "unused")
    steps = Steps(plan, Workers())
    chunks = steps.operate()
    cures = steps.cure(chunks, [], steps.evaluate(chunks, [], ranked=False)[0])
    return [cure == "investment" for entry in cures for cure in entry.frame("cures")["cure"]]


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """The ring with more load, and the least sets of projects that leave no hour to invest in."""
    case = ring()
    for one in case.buses:
        one.load_mw, one.load_mvar = 1.25 * one.load_mw, 1.25 * one.load_mvar
    load = {one.number: one.load_mw * LEVELS[:12] for one in case.buses if one.load_mw}
    study = write_study(tmp_path_factory.mktemp("grown"), case, load=load)
    enough = []
    for names in (c for size in range(len(PROJECTS)) for c in combinations(PROJECTS, size)):
        is_least = not any(set(names) >= found for found in enough)
        if is_least and not any(hours_to_invest_in(study, joined(names))):
            enough.append(set(names))
    return study, enough


@pytest.mark.parametrize("seed", range(8))
def test_the_plan_costs_within_a_tenth_of_exhaustive_search(grown, seed):
    study, enough = grown
    costs = np.random.default_rng(seed).uniform(1e6, 9e6, len(PROJECTS)).round()
    costs = dict(zip(PROJECTS, costs.tolist(), strict=True))
    candidates = [{"name": name, "cost": costs[name], **own} for name, own in PROJECTS.items()]

    store, settings = study.parent / "store", {"kinds": [], "candidates": candidates}
    steps = gridlab.reinforce(study, store=store, reinforce=settings).steps.query(
        "purpose == 'investment'"
    )

    assert len(enough) > 2
    assert steps["hours_failing"].iloc[-1] == 0
    assert steps["cost"].sum() <= 1.1 * min(sum(map(costs.get, names)) for names in enough)


def test_a_fresh_scan_of_each_step_gives_the_counts_that_it_claims(grown, tmp_path):
    study, out = grown[0], tmp_path / "plan"
    with inline():
        outcome = command("reinforce", study, "--out", out, "--store", tmp_path / "store")
    plan = gridlab.reinforce(study, store=tmp_path / "store")
    fresh = gridlab.compare(out / "plan.toml")

    assert "good plan" in outcome.out
    assert not any(stage["computed"] for stage in plan.summary["stages"].values())
    assert plan.steps["hours_failing"].iloc[-1] == 0 < investment(fresh.scan("base"))
    for number, claimed in enumerate(plan.summary["plan"]["steps"], 1):
        found = fresh.scan(f"step {number}").summary["security"]
        assert (
            plan.steps.query("step == @number")["hours_failing"].iloc[0]
            == found["hours_investment"]
        )
        assert [claimed[key] for key in ("hours_secure", "securing_cost")] == [
            found[key] for key in ("hours_secure", "securing_cost")
        ]
    last = gridlab.scan(study, variants=plan.variants, variant=plan.variants[-1]["name"])
    assert investment(last) == 0


def test_it_finds_the_least_capacitor_that_holds_the_voltage(tmp_path):
    operation = FIXED | {"max_deviation_percent": 100}
    study = write_study(tmp_path, feeder(x=0.2, load_mvar=60.0), operation=operation)
    (step,) = gridlab.reinforce(study).steps.to_dict("records")

    def peak_pu(mvar):
        """On one circuit, by Thévenin's equivalent of it and the capacitor."""
        gain = 1 / (1 - 0.2 * mvar / 100)
        return far_end_pu(LEVELS.max() * (100 + 60j), 0.2 * gain, gain)

    assert peak_pu(30) < 0.9 < peak_pu(40)
    assert (step["kind"], step["element"], step["size"]) == ("capacitor", "bus 2", 40)
    assert (step["cost"], step["hours_failing"]) == (1e6 + 40 * 15e3, 0)


def test_it_finds_a_reactor_for_a_high_voltage(tmp_path):
    case = feeder(10.0, x=0.3)
    for circuit in case.branches:
        circuit.from_shunt_pu = circuit.to_shunt_pu = 0.4j
    steps = gridlab.reinforce(write_study(tmp_path, case, operation=FIXED)).steps
    assert steps[["kind", "element", "hours_failing"]].to_numpy().tolist() == [
        ["reactor", "bus 2", 0]
    ]


@pytest.mark.parametrize(("kind", "built"), [("uprate", [104, 104]), ("parallel", [1])])
def test_it_relieves_an_overload_with_the_kinds_that_it_may_build(kind, built, tmp_path):
    study = write_study(
        tmp_path, feeder(rating_mva=80.0), operation=FIXED, reinforce={"kinds": [kind]}
    )
    steps = gridlab.reinforce(study).steps
    assert (set(steps["kind"]), steps["size"].tolist()) == ({kind}, built)
    assert steps["hours_failing"].iloc[-1] == 0


def test_items_that_help_only_together_make_one_step(tmp_path):
    """Either circuit is overloaded by the loss of the other, so one uprate cures no hour."""
    settings = {"operation": FIXED, "reinforce": {"kinds": ["uprate"]}}
    steps = gridlab.reinforce(write_study(tmp_path, feeder(rating_mva=80.0), **settings)).steps
    assert steps[["step", "hours_failing"]].to_numpy().tolist() == [[1, 0], [1, 0]]


def test_it_cures_hours_that_have_no_solution_on_top_of_a_variant(tmp_path):
    variants = [{"name": "more", "load_growth": 0.9}]
    load = {2: 300 * LEVELS[:8]}
    study = write_study(
        tmp_path,
        feeder(300.0, x=0.2),
        load=load,
        operation=FIXED,
        variants=variants,
        reduction={"representatives": 1},
    )
    plan = gridlab.reinforce(study, variant="more")
    assert plan.steps["hours_failing"].iloc[-1] == 0
    assert [variant["load_growth"] for variant in plan.variants] == [0.9] * len(plan.variants)


@pytest.mark.parametrize(("dear", "pays"), [(300.0, True), (10.01, False)])
def test_securing_is_relieved_only_where_that_pays(dear, pays, tmp_path):
    circuits = [line(1, 2, 0.02, name=name, rating_mva=60.0) for name in ("one", "two")]
    units = [*sources(), unit("town", 2, 50.0, dear, q_min_mvar=-50.0, q_max_mvar=50.0)]
    units.append(unit("spare", 2, 50.0, dear, q_min_mvar=-50.0, q_max_mvar=50.0))
    case = Case(name="town", buses=[bus(1), bus(2, 100.0)], branches=circuits, units=units)

    plan = gridlab.reinforce(write_study(tmp_path, case, operation=FIXED))
    base, steps = plan.summary["plan"]["base"], plan.summary["plan"]["steps"]

    assert (base["hours_failing"], len(steps)) == (0, pays)
    for step in steps:
        saved = base["securing_cost"] - step["securing_cost"]
        assert (step["purpose"], saved > 0.1 * step["total_cost"] * 48 / 8760) == ("securing", True)


def test_a_listed_circuit_can_be_doubled_and_the_plan_is_not_its_own_base(tmp_path):
    case = ring()
    case.branches[0].emergency_rating_mva = case.branches[0].rating_mva = 130.0
    settings = {"scan": {"outages": ["1-2", "1-3"]}, "reinforce": {"kinds": ["parallel"]}}
    out = tmp_path / "plan"
    steps = gridlab.reinforce(write_study(tmp_path, case, **settings), out=out).steps

    assert set(steps["element"]) <= {"a", "e"}
    assert steps["hours_failing"].iloc[-1] == 0
    with pytest.raises(gridlab.InputError, match="starts from"):
        gridlab.reinforce(out / "plan.toml", variant="step 1", out=out)


def test_a_plan_for_a_dataframe_names_no_file(tmp_path):
    study = write_study(tmp_path, feeder(rating_mva=80.0), operation=FIXED)
    plan = gridlab.reinforce(study, year={"load": pd.DataFrame({2: 100 * LEVELS}, TIME)})
    written = tomllib.loads(plan.results.file("plan.toml").read_text(encoding="utf-8"))
    assert written == {"variants": plan.variants} != {"variants": []}


def test_it_says_why_hours_are_left(tmp_path):
    case = feeder()
    case.units[1].p_max_mw = 90.0  # too little to make up for the other in the peak
    plan = gridlab.reinforce(write_study(tmp_path, case, operation=FIXED))
    page = plan.results.file("report.html").read_text(encoding="utf-8")

    assert plan.steps.empty
    assert plan.summary["plan"]["left"][0]["hours"] == (100 * LEVELS > 90).sum()
    assert "It needs generation" in page


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kinds": []}, "nothing can be built"),
        ({"kinds": ["svc"]}, "'capacitor'"),
        ({"costs": {"bay": -1}}, "bay must be above zero"),
        ({"candidates": [{"name": "x"}]}, "cost is missing"),
        (
            {"candidates": [{"name": "x", "cost": 1, "add_branch": [{"like": "z"}]}]},
            "candidate 'x'",
        ),
    ],
)
def test_bad_settings_are_refused_before_anything_runs(settings, words, tmp_path):
    study = write_study(tmp_path, feeder(), reinforce=settings)
    places = "--out", tmp_path / "out", "--store", tmp_path / "store"
    assert_refused(command("reinforce", study, *places), words)
    assert not (tmp_path / "store").exists()
