"""Headroom against closed forms. On the feeder, one circuit is left after an outage."""

import numpy as np
import pytest
from scipy.optimize import brentq

import gridlab
from gridlab.grid.model import UnitKind
from gridlab.report.findings.headroom import _WORDS
from gridlab.year.securing.breaches import Kind
from tests.command import assert_refused
from tests.command import gridlab as command
from tests.flows.inline import inline
from tests.planning.studies import FIXED, LEVELS, WIND, feeder, ring, sources, write_study
from tests.year.small import far_end_pu

LOAD_MW = 100 * LEVELS
TAN_PHI = np.tan(np.arccos(0.95))
LOOSE = {"max_deviation_percent": 100, "vm_min_pu": 0.5}


def headroom(folder, case, operation=None, **options):
    study = write_study(folder, case, operation=FIXED | (operation or {}))
    return gridlab.headroom(study, **{"bus": 2} | options)


def roots(excess, most_mw):
    return np.array([brentq(excess, 0, most_mw, (mw,)) for mw in LOAD_MW])


def assert_just_under(found, exact_mw):
    """It is a step that passes, and the next, 0.25 MW and 0.5% on, does not."""
    short_mw = exact_mw - found["headroom_mw"].to_numpy()
    assert short_mw.min() > -1e-6
    assert (short_mw < 0.265 + 0.0051 * exact_mw).all()


def limits(found):
    return set(found[["limit", "element", "outage"]].fillna("").itertuples(index=False, name=None))


def sent_mva(load_mva, x):
    return abs(load_mva) / far_end_pu(load_mva, x)


def with_more(mw, load_mw):
    return load_mw + mw * (1 + 1j * TAN_PHI)


def test_an_emergency_rating_binds_after_an_outage(tmp_path):
    found = headroom(tmp_path, feeder(rating_mva=150.0, emergency_mva=180.0), mw=90)
    exact_mw = roots(lambda mw, load: sent_mva(with_more(mw, load), 0.02) - 180, 200)
    mw, (figures,) = np.sort(found.hours["headroom_mw"]), found.ranking.to_dict("records")

    assert_just_under(found.hours, exact_mw)
    assert limits(found.hours) <= {("overload", "one", "two"), ("overload", "two", "one")}
    assert (figures["firm_mw"], figures["mw_99"], figures["mw_95"]) == (mw[0], mw[0], mw[2])
    assert figures["lost_mwh_size"] == pytest.approx((90 - mw).clip(0).sum())
    assert figures["lost_mwh_95"] == pytest.approx(2 * mw[2] - mw[0] - mw[1])


def test_a_normal_rating_binds_on_the_intact_grid(tmp_path):
    found = headroom(tmp_path, feeder(rating_mva=80.0, emergency_mva=900.0), power_factor=1).hours
    assert_just_under(found, roots(lambda mw, load: sent_mva(load + mw + 0j, 0.01) - 160, 200))
    assert found["outage"].isna().all()


def test_the_fall_in_voltage_binds(tmp_path):
    def excess(mw, load_mw):
        return 0.97 - far_end_pu(with_more(mw, load_mw), 0.1) / far_end_pu(
            with_more(mw, load_mw), 0.05
        )

    found = headroom(tmp_path, feeder(x=0.1), {"max_deviation_percent": 3}).hours
    assert_just_under(found, roots(excess, 200))
    assert set(found["limit"] + found["element"]) == {"voltage_dropbus 2"}


def test_an_outage_that_would_collapse_binds(tmp_path):
    found = headroom(tmp_path, feeder(x=0.2), LOOSE, power_factor=1).hours
    assert_just_under(found, 100 / (2 * 0.2) - LOAD_MW)
    assert set(found["limit"]) == {"no_solution"}


def test_the_margin_criterion_binds(tmp_path):
    report = {"margin_criterion_percent": 150}
    found = headroom(tmp_path, feeder(x=0.2), LOOSE, power_factor=1, report=report).hours
    assert_just_under(found, 100 / (2 * 0.1) / 2.5 - LOAD_MW)
    assert limits(found) == {("margin", "bus 2", "")}


def test_the_report_has_words_for_every_limit():
    assert set(_WORDS) == {kind.name.lower() for kind in Kind}


def test_the_reserve_binds(tmp_path):
    found = headroom(tmp_path, feeder(x=0.0005), power_factor=1).hours
    assert_just_under(found, 2000 - LOAD_MW)
    assert set(found["limit"]) == {"reserve"}


def test_an_overload_that_is_there_already_may_not_grow(tmp_path):
    found = headroom(tmp_path, feeder(rating_mva=90.0), power_factor=1).hours
    over = sent_mva(LOAD_MW + 0j, 0.02) > 90

    assert over.any()
    assert (found["existing"] == over).all()
    assert (found["headroom_mw"][over] == 0).all()
    assert (found["headroom_mw"][LOAD_MW < 89] > 0).all()


def test_generation_may_relieve_it_and_is_stopped_by_the_units_least_output(tmp_path):
    found = headroom(tmp_path, feeder(rating_mva=90.0), kind="generation").hours
    assert_just_under(found, LOAD_MW - 2 * 1.0)
    assert limits(found) == {("surplus", "", "")}


def test_generation_is_stopped_by_the_flow_back(tmp_path):
    case = feeder(rating_mva=50.0, emergency_mva=120.0)
    case.buses[0].load_mw = 800.0
    found = headroom(tmp_path, case, kind="generation").hours
    assert_just_under(
        found, roots(lambda mw, load: sent_mva(max(mw - load, 0) + 0j, 0.01) - 100, 400)
    )


def test_an_external_grid_takes_the_export(tmp_path):
    case = feeder(rating_mva=120.0, emergency_mva=900.0)
    for source in case.units:
        source.kind, source.p_min_mw = UnitKind.EXTERNAL, -2000.0
    found = headroom(tmp_path, case, kind="generation").hours
    assert_just_under(
        found, roots(lambda mw, load: sent_mva(max(mw - load, 0) + 0j, 0.01) - 240, 600)
    )


def test_a_transfer_fills_the_ties(tmp_path):
    case = feeder(1000.0, x=0.001, rating_mva=150.0)
    case.units = [*sources(1), *sources(2, cost=5.0)]
    operation = {"must_run": ["east1", "west1", "east2", "west2"]}
    areas, scan = {"from_areas": 1, "to_areas": 2}, {"outages": ["one", "two"]}
    found = headroom(tmp_path, case, operation, bus=None, scan=scan, **areas).hours

    assert set(found["direction"] + ": " + found["limit"]) == {"transfer from 1 to 2: overload"}
    assert_just_under(found, np.full(48, 150 - 2 * 1.0))  # area 1 sends its least output already


def test_an_hour_with_no_solution_has_no_headroom(tmp_path):
    study = write_study(
        tmp_path, feeder(120.0, x=0.2), load={2: [100.0] * 23 + [520.0]}, operation=FIXED
    )
    found = gridlab.headroom(study, bus=2)
    assert found.hours[["headroom_mw", "limit"]].iloc[-1].tolist() == [0, "no_solution"]
    assert found.ranking["firm_mw"].item() == 0 < found.ranking["mw_95"].item()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("ring"), ring(), available={"farm": 80 * WIND})


def test_the_command_ranks_every_bus_and_a_budget_gives_some_of_the_same_hours(study):
    store, out = study.parent / "store", study.parent / "out"
    with inline():
        outcome = command("headroom", study, "--bus", "all", "--store", store, "--out", out)
    whole = gridlab.headroom(study, bus=[1, 2, 3, 4, 5], store=store)
    some = gridlab.headroom(study, bus=3, store=store, scan={"budget": 0.25})

    assert "The most room is for load at bus 1" in outcome.out
    assert not any(stage["computed"] for stage in whole.summary["stages"].values())
    assert whole.ranking["mw_99"].is_monotonic_decreasing
    assert (len(some.hours), some.hours["weight"].sum()) == (12, 48)
    same = some.hours.merge(whole.hours, on=["time", "direction"])
    assert same["headroom_mw_x"].tolist() == same["headroom_mw_y"].tolist()
    assert "at most" in some.results.file("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", "Name a bus"),
        ("--bus 9", "no energised bus 9"),
        ("--bus north", "by its number"),
        ("--bus 2 --kind wind", "load or generation"),
        ("--bus 2 --power-factor 95", "from 0.5 to 1"),
        ("--bus 2 --mw 0", "above zero"),
        ("--bus 2 --variant x", "no variant 'x'"),
        ("--from-area 1", "those it goes to"),
        ("--from-area 1 --to-area 7", "no area '7'"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(study, options, words, tmp_path):
    places = "--out", tmp_path / "out", "--store", tmp_path / "store"
    assert_refused(command("headroom", study, *options.split(), *places), words)
    assert list(tmp_path.iterdir()) == []
