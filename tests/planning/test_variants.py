"""A variant is the same edit made in the study's files, and bad ones are refused before a run."""

import numpy as np
import pandas as pd
import pytest

import gridlab
from gridlab.grid.case import Load, SwitchedShunt
from gridlab.grid.model import UnitKind
from gridlab.study import load_study
from gridlab.study.load import study_from
from gridlab.study.source import find_study
from gridlab.study.variants import named_variant
from gridlab.year.series import bus_loads
from tests.command import assert_refused
from tests.command import gridlab as command
from tests.planning.studies import LEVELS, QUICK, TIME, WIND, feeder, ring, sources, write_study
from tests.year.small import line, plant, unit

LOAD = {2: 120 * LEVELS, 3: 150 * LEVELS, 4: 60 * LEVELS}
FARM = {"farm": 80 * WIND}
RATED = {"rating_mva": 170.0, "emergency_rating_mva": 204.0}
GAS = {"p_min_mw": 20.0, "q_min_mvar": -30.0, "q_max_mvar": 50.0, "vm_setpoint_pu": 1.01}
BANK = {"bus": 3, "mvar": 0.0, "blocks_mvar": (20.0,) * 3, "low": 0.98, "high": 1.02}


def changed(record, **values):
    vars(record).update(values)


def without(records, at):
    del records[at]


# The variant; the same edit of the case's records; and the series that the edit needs.
EDITS = {
    "capacitor": (
        {"add_shunt": [{"bus": 3, "mvar": 50}]},
        lambda case: changed(case.buses[2], shunt_mvar=50.0),
        {},
    ),
    "branch": (
        {"add_branch": [{"from_bus": 2, "to_bus": 4, "r_pu": 0.02, "x_pu": 0.1, "b_pu": 0.2}]},
        lambda case: case.branches.append(
            line(2, 4, 0.1, 0.02, from_shunt_pu=0.1j, to_shunt_pu=0.1j)
        ),
        {},
    ),
    "parallel": (
        {"add_branch": [{"like": "1-2"}]},
        lambda case: case.branches.append(line(1, 2, 0.09, 0.01, **RATED)),
        {},
    ),
    "rating": (
        {"set_rating": [{"branch": "a", "rating_mva": 100}]},
        lambda case: changed(case.branches[0], rating_mva=100.0, emergency_rating_mva=120.0),
        {},
    ),
    "thermal unit": (
        {"add_unit": [{"bus": 2, "name": "gas", "p_max_mw": 100, "cost_per_mwh": 5, **GAS}]},
        lambda case: case.units.append(unit("gas", 2, 100.0, 5.0, online=False, **GAS)),
        {},
    ),
    "condenser": (
        {"add_unit": [{"bus": 2, "kind": "condenser", "q_max_mvar": 60, "vm_setpoint_pu": 1}]},
        lambda case: case.units.append(
            unit("sc", 2, 0.0, 0.0, UnitKind.CONDENSER, q_min_mvar=-60.0, q_max_mvar=60.0)
        ),
        {},
    ),
    "wind like another": (
        {"add_unit": [{"bus": 2, "name": "new", "kind": "wind", "p_max_mw": 120, "like": "farm"}]},
        lambda case: case.units.append(plant("new", 2, 120.0)),
        {"available": FARM | {"new": 120 * WIND}},
    ),
    "sun with a series": (
        {
            "add_unit": [
                {"bus": 2, "name": "new", "kind": "solar", "p_max_mw": 50}
                | {"series": {"file": "sun.csv", "unit": "percent"}}
            ]
        },
        lambda case: case.units.append(plant("new", 2, 50.0, UnitKind.SOLAR)),
        {"available": FARM | {"new": 50 * WIND[::-1]}},
    ),
    "no branch": (
        {"out_of_service": ["e"]},
        lambda case: changed(case.branches[4], in_service=False),
        {},
    ),
    "no spur, and so no unit on it": (
        {"out_of_service": ["spur"]},
        lambda case: changed(case.branches[5], in_service=False),
        {},
    ),
    "no unit": ({"out_of_service": ["peaker"]}, lambda case: without(case.units, 2), {}),
    "no shunt": (
        {"out_of_service": ["shunt 4"]},
        lambda case: changed(case.buses[3], shunt_mvar=0.0),
        {},
    ),
    "no load": (
        {"out_of_service": ["load 4"]},
        lambda case: changed(case.buses[3], load_mw=0.0, load_mvar=0.0),
        {"load": {2: LOAD[2], 3: LOAD[3]}},
    ),
    "growth": (
        {"load_growth": 0.25},
        lambda case: None,
        {"load": {number: 1.25 * mw for number, mw in LOAD.items()}},
    ),
    # Only PSS/E's files can hold the last two.
    "raw: load": (
        {"add_load": [{"bus": 3, "mw": 40, "mvar": 10}]},
        lambda case: case.loads.append(Load(bus=3, load_id="2", scales=False, power_mva=40 + 10j)),
        {"load": LOAD | {3: LOAD[3] + 40}},
    ),
    "raw: switched shunt": (
        {"add_shunt": [{"bus": 3, "mvar": 60, "steps": 3, "vm_min_pu": 0.98, "vm_max_pu": 1.02}]},
        lambda case: case.switched_shunts.append(SwitchedShunt(**BANK)),
        {},
    ),
}
FIGURES = ["load_mw", "losses_mw", "vm_min_pu", "max_loading_percent", "curtailed_mw", "cost"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.mark.parametrize("kind", EDITS)
def test_a_variant_gives_the_results_of_the_same_edit_in_the_files(kind, tmp_path, store):
    variant, edit, series = EDITS[kind]
    base, edited, files = ring(), ring(), {"load": LOAD, "available": FARM}
    if kind.startswith("raw"):
        files = {"suffix": ".raw", "load": LOAD}
        for case in (base, edited):
            case.switched_shunts.append(SwitchedShunt(**BANK | {"bus": 2, "blocks_mvar": (10.0,)}))
    edit(edited)
    study = write_study(tmp_path / "base", base, variants=[{"name": "v", **variant}], **files)
    pd.Series(100 * WIND[::-1], TIME, name="site").to_csv(study.with_name("sun.csv"))

    unchanged, varied = (
        gridlab.scan(study, variant=name, store=store).hours for name in (None, "v")
    )
    edited = write_study(tmp_path / "edited", edited, **files | series)
    expected = gridlab.scan(edited, store=store).hours

    figures = [*FIGURES, "load_margin"]
    pd.testing.assert_frame_equal(varied[figures], expected[figures], rtol=1e-5, atol=1e-5)
    pd.testing.assert_frame_equal(varied[["secure", "cure"]], expected[["secure", "cure"]])
    assert not np.allclose(unchanged[figures], expected[figures], equal_nan=True)


def test_load_by_area_grows_everywhere_and_what_is_added_or_removed_is_not_shared(tmp_path):
    variant = {"load_growth": 0.1, "out_of_service": ["load 4"], "add_load": [{"bus": 5, "mw": 7}]}
    year = {"load_by": "area", "unlisted_load": "constant"}
    variants = [{"name": "v", **variant}]
    study = write_study(tmp_path, ring(), load={2: 210 * LEVELS}, year=year, variants=variants)

    varied = named_variant(load_study(study), "v")
    load_mw, _ = bus_loads(varied.grid, varied.series, varied.settings.operation)

    expected = np.broadcast_arrays(0, 1.1 * 120, 1.1 * 150 * LEVELS, 0, 7)
    np.testing.assert_allclose(load_mw, np.transpose(expected))


def test_a_switched_shunt_leaves_the_cases_own_shunts_switching(tmp_path):
    variants = [{"name": "v", "add_shunt": [{"bus": 4, "mvar": 30, "steps": 2}]}]
    scan = gridlab.scan(write_study(tmp_path, ring(), variants=variants), variant="v")
    assert set(scan.table("controls")["control"]) == {"shunt 4", "new shunt 4"}


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        (
            {"add_shunt": [{"bus": 9, "mvar": 5}]},
            "variant 'v': add_shunt: case has no energised bus 9",
        ),
        ({"add_shunt": [{"bus": 3, "mvars": 5}]}, "Did you mean variants.add_shunt.mvar?"),
        ({"add_shunt": {"bus": 3, "mvar": 5}}, "must be a list"),
        ({"out_of_service": ["a", "b"]}, "No source reaches bus 2, with 120.0 MW of load"),
        ({"out_of_service": ["spurr"]}, "The nearest name is 'spur'"),
        ({"out_of_service": ["bus 5"]}, "is a bus"),
        ({"out_of_service": ["spur"], "add_load": [{"bus": 5, "mw": 1}]}, "bus 5"),
        ({"out_of_service": ["spur"], "add_unit": [{"bus": 5, "p_max_mw": 9}]}, "cuts off"),
        ({"out_of_service": ["spur"], "add_shunt": [{"bus": 5, "mvar": 9}]}, "cuts off"),
        ({"add_unit": [{"bus": 2, "p_max_mw": 9, "p_mw": 90}]}, "p_mw is above p_max_mw"),
        ({"add_unit": [{"bus": 2, "p_max_mw": 9, "vm_setpoint_pu": 230}]}, "from 0.8 to 1.2"),
        (
            {"set_rating": [{"branch": "a", "rating_mva": 90, "emergency_rating_mva": 9}]},
            "is under rating_mva",
        ),
        ({"load_growth": 15}, "0.15 for 15%"),
        ({"load_growth": 1.15}, "0.15 for 15%"),
        ({"add_branch": [{"from_bus": 1, "to_bus": 2}]}, "needs from_bus, to_bus and x_pu"),
        ({"add_branch": [{"from_bus": 1, "to_bus": 1, "x_pu": 1}]}, "Both ends are on one bus"),
        ({"add_branch": [{"like": "a", "name": "b"}]}, "already has"),
        ({"set_rating": [{"branch": "farm", "rating_mva": 9}]}, "is a unit"),
        ({"set_rating": [{"branch": "a", "rating_mva": 0}]}, "must be positive"),
        ({"add_unit": [{"bus": 2, "kind": "wind", "p_max_mw": 9}]}, "series is missing"),
        ({"add_unit": [{"bus": 2, "kind": "wind", "p_max_mw": 9, "like": "east1"}]}, "from: farm"),
        ({"add_unit": [{"bus": 2, "kind": "wind", "p_max_mw": 9, "series": "x.csv"}]}, "x.csv"),
        ({"add_unit": [{"bus": 2}]}, "p_max_mw must be above zero"),
        ({"name": "Base"}, "other than 'base'"),
    ],
)
def test_a_bad_variant_is_refused_before_anything_runs(variant, words, tmp_path):
    study = write_study(tmp_path, ring(), available=FARM, variants=[{"name": "v", **variant}])
    places = "--out", tmp_path / "out", "--store", tmp_path / "store"

    assert_refused(command("compare", study, *places), words)
    assert any(words in problem for problem in gridlab.check(study))
    assert not (tmp_path / "out").exists()


def test_a_cost_that_would_change_the_policy_is_refused(tmp_path):
    case = feeder()
    case.units = sources(cost=np.nan)
    variants = [{"name": "v", "add_unit": [{"bus": 2, "p_max_mw": 9, "cost_per_mwh": 40}]}]
    assert "no costs to set it" in gridlab.check(write_study(tmp_path, case, variants=variants))[0]


def test_the_studys_names_keep_their_meaning(tmp_path):
    variant = {"name": "v", "add_branch": [{"like": "1-2"}], "out_of_service": ["e"]}
    variant["add_unit"] = [{"bus": 5, "p_max_mw": 9, "cost_per_mwh": 90}]
    scan, operation = {"n_1": True, "outages": ["1-2", "e", "G5"]}, {"must_run": ["G5"]}
    study = write_study(tmp_path, ring(), scan=scan, operation=operation, variants=[variant])
    found = gridlab.scan(study, variant="v")
    online = found.states("units").groupby("unit")["online"].all()

    assert set(found.table("outage_ranking")["outage"]) == {"1-2", "G5"}
    assert online["peaker"]
    assert not online["G5:2"]


def test_check_finds_a_list_or_a_candidate_that_does_not_fit(tmp_path):
    variants = [{"name": "v", "out_of_service": ["e"]}]
    reinforce = {"candidates": [{"name": "x", "cost": 1, "add_shunt": [{"bus": 9, "mvar": 5}]}]}
    study = write_study(
        tmp_path, ring(), scan={"outages": ["e"]}, variants=variants, reinforce=reinforce
    )
    listed, candidate = gridlab.check(study)
    assert "variant 'v': All that the listed outages lose is out of service" in listed
    assert "candidate 'x': add_shunt" in candidate


def test_names_must_not_share_a_folder(tmp_path):
    study = write_study(tmp_path, ring(), variants=[{"name": "a/b"}, {"name": "A.b"}])
    assert "would share a folder" in gridlab.check(study)[0]


def test_a_study_can_start_from_a_built_in_one_or_from_another_file(tmp_path):
    (tmp_path / "one.toml").write_text('base = "ieee39"\n[operation]\nvm_min_pu = 0.94\n')
    (tmp_path / "own").mkdir()
    two = tmp_path / "own" / "two.toml"
    two.write_text('base = "../one.toml"\n[operation]\nvm_max_pu = 1.07\n')

    study, built_in = load_study(two), load_study("ieee39")

    assert (study.name, study.file) == ("two", two)
    assert (study.settings.operation.vm_min_pu, study.settings.operation.vm_max_pu) == (0.94, 1.07)
    np.testing.assert_array_equal(study.series.load_mw, built_in.series.load_mw)
    assert study.dynamics == built_in.dynamics


def test_a_bases_paths_start_from_its_own_folder(tmp_path):
    write_study(tmp_path / "north", ring())
    (tmp_path / "more.toml").write_text('base = "north"\n[grid]\nout_of_service = ["e"]\n')
    study = load_study(tmp_path / "more.toml")
    assert study.grid.branches.in_service.tolist() == [True] * 4 + [False, True]
    assert study.settings.scan.targets == tuple(QUICK["scan"]["targets"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('base = "study.toml"', "is its own base"),
        ('base = "ieee93"', "Did you mean ieee39?"),
        ('base = "ieee39"\n[grid]\nfile = "x.m"', "brings its own grid"),
        ('base = "ieee39"\n[variants]\nname = "x"', "[[variants]]"),
        ('base = "ieee39"\n[[variants]]\nload_growth = 0.1', "variants.name is missing"),
    ],
)
def test_a_bad_base_is_refused(text, words, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    assert words in gridlab.check(tmp_path)[0]


def test_a_new_machine_gets_typical_dynamic_data():
    variants = [{"name": "v", "add_unit": [{"bus": 4, "name": "gas", "p_max_mw": 300}]}]
    study = named_variant(study_from(find_study("ieee39", sections={"variants": variants})), "v")
    assert study.dynamics.plants[-1].unit == "gas"
    assert study.dynamics.notes[0].endswith("only a guide: gas.")
