"""Each kind of unit's part in a year. Most grids are lossless, and so can be worked by hand."""

import numpy as np
import pytest
from pytest import approx

from gridlab.errors import InputError
from gridlab.grid.model import UnitKind
from gridlab.steady.power_flow import solve
from tests.year.small import (
    bus,
    grid_of,
    line,
    outputs,
    pair,
    plant,
    run,
    runs,
    unit,
)


def test_wind_is_curtailed_before_must_take_and_a_dispatchable_unit_stays_online():
    grid = pair(
        200,
        unit("coal", 1, 300, p_min_mw=50),
        plant("wind", 1, 400),
        plant("roof", 2, 100, UnitKind.ROOFTOP),
        plant("river", 1, 100, UnitKind.HYDRO),
    )
    available = {"wind": [400, 400], "roof": [40, 40], "river": [60, 60]}
    prepared, operation = run(grid, [1.0, 0.5], available)
    assert outputs(prepared, operation) == approx({"coal": 50, "wind": 50, "roof": 40, "river": 60})
    # With room for only half of the must-take output, it gives way in proportion.
    spilled = {"coal": 50, "wind": 0, "roof": 20, "river": 30}
    assert outputs(prepared, operation, 1) == approx(spilled, abs=1e-6)
    assert operation.hourly.curtailed_mw.tolist() == approx([350, 450])


def test_plants_share_curtailment():
    grid = pair(200, unit("gas", 2, 300), plant("east", 1, 200), plant("west", 2, 200))
    shared = outputs(*run(grid, available={"east": [200], "west": [200]}))
    assert shared == approx({"gas": 0, "east": 100, "west": 100}, abs=1e-6)


def test_renewable_with_no_series_is_curtailable_from_its_case_output():
    wind = plant("wind", 1, 120, online=True, p_mw=120, p_min_mw=120)
    grid = pair(200, unit("gas", 1, 300, p_min_mw=20), wind, plant("idle", 1, 50))
    grid, operation = run(grid, [1.0, 0.5])
    assert outputs(grid, operation, 0) == approx({"gas": 80, "wind": 120})
    assert outputs(grid, operation, 1) == approx({"gas": 20, "wind": 80})


def test_nuclear_gives_way_after_wind():
    nuclear = unit("atom", 1, 100, 8, UnitKind.NUCLEAR, p_mw=90, p_min_mw=60)
    grid = pair(200, unit("gas", 1, 300, p_min_mw=20), nuclear, plant("wind", 1, 200))
    grid, operation = run(grid, [1.0, 0.5], {"wind": [200, 200]})
    assert outputs(grid, operation, 0) == approx({"gas": 20, "atom": 100, "wind": 80})
    assert outputs(grid, operation, 1) == approx({"gas": 20, "atom": 80, "wind": 0}, abs=1e-6)


def test_series_of_a_thermal_unit_derates_it():
    grid = pair(100, unit("cheap", 1, 200, p_min_mw=30), unit("dear", 1, 200, 50))
    grid, operation = run(grid, [1, 1], {"cheap": [70, 20]})
    assert outputs(grid, operation, 0) == approx({"cheap": 70, "dear": 30})
    assert outputs(grid, operation, 1) == approx({"dear": 100})


def test_condenser_storage_and_csp_settings():
    grid = pair(
        100,
        unit("gas", 1, 100),
        unit("condenser", 2, 0, kind=UnitKind.CONDENSER),
        plant("battery", 2, 50, UnitKind.STORAGE),
        plant("tower", 2, 40, UnitKind.CSP, p_min_mw=10),
    )
    levels, sun = [1.0, 1.3], {"tower": [25, 5]}
    prepared, usual = run(grid, levels, sun)
    assert outputs(prepared, usual) == approx({"gas": 75, "condenser": 0, "tower": 25})
    assert usual.status.tolist() == ["solved", "infeasible"]

    prepared, other = run(grid, levels, sun, condensers="offline", storage="peaking", csp="offline")
    assert outputs(prepared, other, 1) == approx({"gas": 100, "battery": 30})


def test_external_grids_import_last_and_export_only_free_energy():
    ties = [
        unit(f"tie{at}", at, np.inf, np.nan, UnitKind.EXTERNAL, p_min_mw=-np.inf) for at in (1, 2)
    ]
    grid = pair(100, *ties, unit("gas", 1, 60), plant("wind", 1, 300))
    _, operation = run(grid, [1, 1], {"wind": [0, 300]}, spinning_reserve=0.05)
    imports, wind = operation.points.unit_p_mw[:, :2], operation.points.unit_p_mw[:, 3]
    assert (imports[0] >= 0).all() and (imports[1] <= 0).all()
    assert operation.points.unit_p_mw[:, 2] == approx([60, 0])
    assert imports.sum(axis=1) == approx([40, -200])
    assert wind == approx([0, 300])


def test_unit_with_neither_capacity_nor_cost_is_held_to_its_output_in_the_case():
    units = [
        unit("tie", 1, np.inf, np.nan, UnitKind.EXTERNAL, p_min_mw=-np.inf),
        unit("small", 2, np.inf, np.nan, p_mw=20),
    ]
    grid, operation = run(grid_of([bus(1), bus(2, 300)], [line(1, 2)], units))
    assert outputs(grid, operation) == approx({"tie": 280, "small": 20})
    assert "small" in grid.notes[-1]


def test_reference_unit_with_no_capacity_or_cost_supplies_what_the_others_cannot():
    units = [unit("swing", 1, np.inf, np.nan), unit("small", 2, np.inf, np.nan, p_mw=20)]
    grid, operation = run(grid_of([bus(1), bus(2, 300)], [line(1, 2)], units))
    assert outputs(grid, operation) == approx({"swing": 280, "small": 20})


def test_unit_that_the_case_runs_at_no_output_keeps_holding_its_voltage():
    units = [unit("cheap", 1, 500, p_mw=90), unit("support", 2, 100, 90)]
    grid = grid_of([bus(1), bus(2, 90)], [line(1, 2, 0.5)], units)
    prepared, operation = run(grid)
    assert outputs(prepared, operation) == approx({"cheap": 90, "support": 0})
    assert solve(prepared, operation.points).vm_pu[0] == approx([1, 1])
    assert "support" in prepared.notes[-1]
    assert outputs(*run(grid, condensers="offline")) == approx({"cheap": 90})


def test_inverters_regulate_within_their_power_factor_while_they_have_wind():
    grid = grid_of(
        [bus(1), bus(2, 20, load_mvar=50, vm_pu=0.999)],
        [line(1, 2, 0.1)],
        [unit("source", 1, 500), plant("wind", 2, 60)],
    )
    prepared, operation = run(grid, [1, 1], {"wind": [10, 0]}, inverter_power_factor=0.8)
    assert solve(prepared, operation.points).unit_q_mvar()[:, 1] == approx([45, 0])
    prepared, operation = run(grid, [1], {"wind": [10]}, inverter_power_factor=1)
    assert solve(prepared, operation.points).unit_q_mvar()[0, 1] == 0


@pytest.mark.parametrize("policy", ["case", "economic"])
@pytest.mark.parametrize("security", ["none", "n-1"])
def test_external_and_must_run_units_never_stop(policy, security):
    limits = {"p_min_mw": 10, "p_mw": 20}
    units = [
        unit("big", 1, 500, p_mw=240),
        unit("neighbour", 2, 100, 80, UnitKind.EXTERNAL, **limits),
        unit("heat", 2, 100, 90, **limits),
        unit("free", 2, 100, 95, **limits),
        unit("twin", 1, 500, 11),
    ]
    settings = {"policy": policy, "security": security, "must_run": ("heat",)}
    grid, operation = run(pair(300, *units), [1.0, 0.5, 0.15], **settings)
    assert runs(grid, operation, "neighbour") == runs(grid, operation, "heat") == "111"
    assert runs(grid, operation, "free")[-1] == "0"


def test_must_run_starts_a_unit_that_the_case_has_offline_and_names_only_units():
    grid = pair(100, unit("cheap", 1, 200), unit("cold", 2, 50, 90, p_min_mw=15, online=False))
    assert outputs(*run(grid, must_run=("cold",))) == approx({"cheap": 85, "cold": 15})
    with pytest.raises(InputError, match=r"(?s)must_run.*not a unit"):
        run(grid, must_run=("1-2",))
