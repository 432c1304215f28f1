"""The table under `[grid] units`: what it changes, how it may be saved, and what is refused."""

import hashlib

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridlab.errors import InputError
from gridlab.pipeline.watch.files import StudyFiles
from gridlab.study import load_case
from gridlab.study.load import case_from
from gridlab.study.source import find_study
from tests.grid.samples import MATPOWER, assert_same_grid
from tests.service.three_machines import Clock

# Their ranges are 10 to 300, 0 to 80, 0 to 20 and 0 to 30 MW.
CASE = (
    MATPOWER
    + """mpc.gen_name = {'Big', 'Dam', 'Süd', 'Hill'};
    mpc.genfuel = {'coal', 'hydro', 'ng', 'wind'};
    mpc.gencost = [1 500 0 3 10 400 100 1300 300 5300; 2 0 0 2 1 0 0 0 0 0
                   2 0 0 2 90 0 0 0 0 0; 2 0 0 2 0 0 0 0 0 0];"""
)
TABLE = """\
unit,kind,p_max_mw,min_up_h,ramp_mw_per_min,storage_mwh,efficiency,daily_mwh
Big,equivalent,,8,2.5,,,
G20:1,,,,,,,1200.5
Süd,battery,25,,,100,0.85,
"""


def write_study(folder, table=TABLE, name="units.csv"):
    (folder / "case.m").write_text(CASE, encoding="utf-8")
    (folder / "study.toml").write_text(f'[grid]\nfile = "case.m"\nunits = "{name}"\n')
    if table is not None:
        (folder / name).write_bytes(table if isinstance(table, bytes) else table.encode())
    return folder


def units_of(folder, table):
    return load_case(write_study(folder, table)).grid.units


def problems_of(folder, table, name="units.csv"):
    with pytest.raises(InputError) as refusal:
        load_case(write_study(folder, table, name))
    return str(refusal.value).splitlines()


def test_a_filled_cell_replaces_the_files_value_and_an_empty_one_keeps_it(tmp_path):
    case = load_case(write_study(tmp_path))
    units = case.grid.units
    assert units.kind.tolist() == ["external", "hydro", "storage", "wind"]
    assert units.dispatchable.tolist() == [True, True, False, False]
    assert units.p_max_mw.tolist() == [300, 80, 25, 30]
    assert units.p_min_mw.tolist() == [10, 0, -25, 0]
    assert units.min_up_h.tolist() == [8, 0, 0, 0]
    assert units.ramp_mw_per_h.tolist() == [150, np.inf, np.inf, np.inf]
    assert units.daily_mwh.tolist() == [np.inf, 1200.5, np.inf, np.inf]
    assert (units.storage_mwh[2], units.efficiency[2]) == (100, 0.85)
    assert (units.start_cost[0], units.cost_per_h[0]) == (500, (400, 1300, 5300))
    assert case.input_hashes["units: units.csv"] == hashlib.sha256(TABLE.encode()).hexdigest()


@pytest.mark.parametrize(
    ("columns", "cells", "curve", "average"),
    [
        ("cost_per_mwh", "20", ((), ()), 20),
        ("cost_per_mwh,no_load_cost", "20,600", ((0, 300), (600, 6600)), 22),
        ("mw_1,cost_per_h_1,mw_2,cost_per_h_2", "50,900,150,1800", ((50, 150), (900, 1800)), 10.5),
        ("p_max_mw", "200", ((10, 100, 300), (400, 1300, 5300)), 3300 / 200),
    ],
)
def test_the_cost_per_mwh_is_that_of_the_curve_at_full_output(
    tmp_path, columns, cells, curve, average
):
    units = units_of(tmp_path, f"unit,{columns}\nBig,{cells}\n")
    assert (units.cost_p_mw[0], units.cost_per_h[0]) == curve
    assert units.cost_per_mwh[0] == pytest.approx(average)


@pytest.mark.parametrize(("cells", "p_min_mw"), [(",", -30), ("12,", -12), ("0,", 0), (",-7", -7)])
def test_a_store_charges_at_its_capacity_unless_told_otherwise(tmp_path, cells, p_min_mw):
    table = f"unit,kind,storage_mwh,charge_mw,p_min_mw\nHill,storage,60,{cells}\n"
    assert units_of(tmp_path, table).p_min_mw[3] == p_min_mw


def test_kind_and_range_decide_what_is_dispatchable(tmp_path):
    units = units_of(tmp_path, "unit,kind\nBig,Nuclear\nHill,natural gas\n")
    assert units.dispatchable.tolist() == [False, True, True, True]
    assert not units_of(tmp_path, "unit,p_min_mw\nDam,80\n").dispatchable[1]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("unit,min_up_h\nBigg,1", "line 2: the grid has no unit 'Bigg'. The nearest name is 'Big'"),
        ("unit,min_up_h\nG20,1", "line 2: 'G20' could be 'Dam', 'Süd'"),
        ("unit,min_up_h\nBig,1\nG10,2", "line 3: Big is on line 2 already"),
        ("unit,min_up_h\nBig,1\n,2", "line 3: the row has values and no unit"),
        ("unit,min_up\nBig,1", "unknown column 'min_up'. Did you mean min_up_h?"),
        ("unit,min_up_h,Min up (h)\nBig,1,1", "more than one column is min_up_h"),
        ("unit,min_up_h\nBig,1,5", "a column has values and no name"),
        ("kind,min_up_h\ncoal,1", "it needs a column 'unit'"),
        ("unit,min_up_h\n", "rows that each have a unit and values"),
        ("unit,kind\nBig,fusion", "kind is 'fusion'. Give a fuel, or thermal,"),
        ("unit,min_up_h\nBig,inf", "min_up_h is 'inf'. Give a plain number"),
        ("unit;start_cost\nBig;1.500", "'1.500', and nothing in the file tells whether"),
        ('unit,start_cost\nBig,"1,500"', "'1,500', and nothing in the file tells whether"),
        ("unit,min_down_h\nBig,-1", "min_down_h must not be negative; got -1"),
        ("unit,ramp_mw_per_h\nBig,0", "ramp_mw_per_h must be above zero"),
        ("unit,efficiency\nBig,85", "so 0.85 for 85%; got 85"),
        ("unit,p_min_mw\nDam,90", "p_min_mw of 90, above its p_max_mw of 80"),
        ("unit,storage_mwh\nBig,90", "the kind of Big is thermal"),
        ("unit,charge_mw\nDam,90", "charge_mw is for storage"),
        ("unit,no_load_cost\nBig,90", "no_load_cost needs a cost_per_mwh"),
        ("unit,ramp_mw_per_h,ramp_mw_per_min\nBig,60,1", "two ways to state one thing"),
        ("unit,mw_1,cost_per_h_1\nBig,10,200", "the cost curve lacks mw_2"),
        ("unit,mw_1,cost_per_h_1,mw_2,cost_per_h_2\nBig,9,2,9,3", "must rise from point to point"),
        (TABLE.encode("utf-16"), 'not utf-8 text. Save it as "CSV UTF-8".'),
        (None, "there is no such file"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, table, cause):
    [problem] = problems_of(tmp_path, table)
    assert problem.startswith("units.csv: ")
    assert cause in problem


@pytest.mark.parametrize("name", ["units.csv", "units.xlsx"])
def test_all_problems_are_listed_with_their_lines(tmp_path, name):
    rows = [
        [],
        ["Fleet", "2030"],
        [],
        ["unit", "min_up_h", "colour"],
        ["Big", "x"],
        [],
        [],
        ["Dm", -2],
    ]
    if name.endswith("csv"):
        (tmp_path / name).write_text("\n".join(",".join(map(str, row)) for row in rows))
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / name)
    starts = "the table has an unknown", "line 5: min_up_h", "line 8: the grid", "line 8: min_up_h"
    for problem, start in zip(problems_of(tmp_path, None, name), starts, strict=True):
        assert problem.startswith(f"{name}: {start}")


def test_a_workbook_and_a_dataframe_give_what_the_text_gives(tmp_path):
    expected = load_case(write_study(tmp_path)).grid
    frame = pd.read_csv(tmp_path / "units.csv")
    frame.to_excel(tmp_path / "units.xlsx", index=False)
    assert_same_grid(load_case(write_study(tmp_path, None, "units.xlsx")).grid, expected)
    for table in (frame, frame.set_index("unit")):
        sections = {"grid": {"file": tmp_path / "case.m", "units": table}}
        assert_same_grid(case_from(find_study(None, sections=sections)).grid, expected)


FIELDS = {"start_cost": 0, "min_up_h": 0, "min_down_h": 0, "weekly_mwh": np.inf}
CELLS = st.none() | st.integers(0, 10**8).map(lambda cents: cents / 100)


@given(
    values=st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=3, max_size=3),
    order=st.permutations(range(5)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    spell=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    start=st.sampled_from(["", "\ufeff", "Units of 2030\n\n"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_way_of_saving_gives_the_numbers_written(
    tmp_path_factory, values, order, marks, spell, start, end
):
    rows = [[spell(name) for name in ("unit", *FIELDS)]] + [
        [spell(unit), *("" if v is None else f"{v:.2f}".replace(".", marks[1]) for v in own)]
        for unit, own in zip(("Dam", "Süd", "G30"), values, strict=True)
    ]
    table = start + "".join(marks[0].join(row[at] for at in order) + end for row in rows)
    units = units_of(tmp_path_factory.mktemp("saved"), table)
    for (name, default), column in zip(FIELDS.items(), zip(*values, strict=True), strict=True):
        assert getattr(units, name)[1:].tolist() == [default if v is None else v for v in column]


def test_the_service_notices_an_edit(tmp_path):
    clock = Clock()
    files = StudyFiles(str(write_study(tmp_path)), None, clock)
    assert clock.settle(files.look).grid.units.min_up_h[0] == 8
    (tmp_path / "units.csv").write_text("unit,min_up_h\nBig,12\n")
    assert clock.settle(files.look).grid.units.min_up_h[0] == 12
