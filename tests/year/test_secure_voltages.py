"""Securing voltages, on radial lines whose voltages and limits are known in closed form."""

import pytest
from pytest import approx

from gridlab.grid.case import SwitchedShunt
from gridlab.grid.lists.statements import ListFile
from gridlab.steady.margin import load_margin
from gridlab.steady.n1.analysis import analyse_outages
from gridlab.steady.n1.listing import Contingencies
from gridlab.steady.power_flow import solve
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare
from gridlab.year.settings import OperationSettings
from tests.year.small import (
    bus,
    far_end_pu,
    grid_of,
    line,
    losing,
    made,
    pair,
    plant,
    run,
    runs,
    series_of,
    sources,
    taken,
    tap,
    unit,
)


def feeder(load_mva, *units, x=0.1, circuits=1, control=None, **more):
    buses = [bus(1), bus(2, load_mva.real, load_mvar=load_mva.imag)]
    branches = [line(1, 2, x, tap=control) for _ in range(circuits)]
    return grid_of(buses, branches, [*sources(), *units], **more)


def local(name="near", at=2, cost=90, **more):
    return unit(name, at, 50, cost, **{"p_min_mw": 10, "q_min_mvar": -40, "q_max_mvar": 60} | more)


def bank(*blocks_mvar):
    """Its band is so wide that only the operator switches it."""
    return [SwitchedShunt(bus=2, mvar=0, blocks_mvar=blocks_mvar, low=0.5, high=1.5)]


def kinds(operation, hour):
    actions = operation.actions[operation.actions.time == operation.hourly.index[hour]]
    return set(actions.action) - {"losses", "redispatch"}


def test_a_set_point_rises_for_a_low_voltage_but_not_to_its_end():
    assert far_end_pu(1 + 100j, 0.1) < 0.9 < far_end_pu(1 + 100j, 0.1, 1.0125)
    grid, operation = run(feeder(1 + 100j), [0.1, 1.0], security="intact")
    first_pu, second_pu = operation.points.vm_setpoint_pu[:, 0]
    assert first_pu == 1 and 1.011 < second_pu < 1.04
    assert solve(grid, operation.points).vm_pu[1, 1] == approx(far_end_pu(1 + 100j, 0.1, second_pu))
    assert taken(operation) == [("set_point", "bus 1")]
    assert operation.actions.pu.iloc[0] == approx(second_pu - 1)


def test_a_set_point_falls_for_a_high_voltage():
    assert far_end_pu(1 - 130j, 0.1) > 1.1
    _, operation = run(feeder(1 - 130j), security="intact")
    assert 0.95 <= operation.points.vm_setpoint_pu[0, 0] < 1 and operation.hourly.in_band.item()


def test_set_points_stay_if_the_study_says_so():
    _, operation = run(feeder(1 + 100j), security="intact", voltage_schedules="case", lose=["east"])
    assert operation.points.vm_setpoint_pu[0, 0] == 1
    assert operation.hourly.cause.item() == f"bus 2 is at {far_end_pu(1 + 100j, 0.1):.3f} p.u."


def test_set_points_come_first_then_shunts_and_then_starts():
    # At 0.9 p.u. the line brings 90 Mvar from 1 p.u. and 135 from 1.05, and the bank makes 32.
    grid = feeder(20 + 100j, local(), switched_shunts=bank(20, 20))
    _, operation = run(grid, [0.8, 1.1, 1.5, 2.0], security="intact")
    assert operation.hourly.in_band.all()
    assert [kinds(operation, hour) for hour in range(4)] == [
        set(),
        {"set_point"},
        {"set_point", "shunt"},
        {"set_point", "shunt", "start"},
    ]


def test_a_tap_is_moved_by_hand_before_a_unit_is_started():
    grid = feeder(20 + 110j, local(), control=tap(2, 0.5, 1.5))
    grid, operation = run(grid, security="intact", voltage_schedules="case")
    assert taken(operation) == [("tap", "1-2")] and operation.hourly.in_band.item()
    expected_pu = far_end_pu(20 + 110j, 0.1, 1 / (1 + operation.actions.pu.iloc[0]))
    assert solve(grid, operation.points).vm_pu[0, 1] == approx(expected_pu)


def test_a_step_with_no_solution_fails_the_intact_hour_and_gets_a_unit_started():
    """Without the capacitor, which is above its band, the line brings 250 Mvar at most."""
    only = [SwitchedShunt(bus=2, mvar=320, blocks_mvar=(320.0,), low=0.95, high=1.0)]
    grid = feeder(10 + 300j, local(q_min_mvar=-400, q_max_mvar=400), switched_shunts=only)
    settings = {"voltage_schedules": "case", "lose": ["east"]}

    as_it_comes, secured = (run(grid, security=way, **settings)[1] for way in ("none", "intact"))

    assert as_it_comes.hourly.failed_criteria.item() == ["controls stopped"]
    assert as_it_comes.hourly.cause.item().endswith("has no solution, with bus 2 weakest")
    assert secured.hourly.secure.item() and kinds(secured, 0) == {"start"}


def test_the_nearest_unit_is_started_rather_than_the_cheapest():
    grid = feeder(100 + 0j, local("far", 1, 20), local(), x=0.5)
    grid, operation = run(grid, [0.4, 1.2], security="intact")
    assert runs(grid, operation, "far") == "00" and runs(grid, operation, "near") == "01"
    assert operation.hourly.in_band.all()


def test_nothing_is_kept_that_was_spent_on_a_voltage_that_cannot_be_cured():
    # All there is brings 135 + 8 + 10 Mvar at 0.9 p.u.
    grid = feeder(20 + 170j, local(q_max_mvar=10), switched_shunts=bank(10))
    _, operation = run(grid, security="n-1", lose=["east"])
    assert operation.hourly.failed_criteria.item() == ["low voltage"]
    assert taken(operation) == []


def test_export_that_the_line_cannot_carry_is_curtailed():
    # At 0.9 p.u. and unity power factor it takes 78 MW from 1 p.u., and 97 from 1.05.
    grid = grid_of([bus(1, 300), bus(2)], [line(1, 2, 0.5)], [*sources(), plant("wind", 2, 200)])
    grid, operation = run(
        grid, available={"wind": [150]}, inverter_power_factor=1, security="intact"
    )
    assert 70 <= made(grid, operation, "wind").item() < 97.4
    assert ("curtail", "wind") in taken(operation) and operation.hourly.in_band.item()


def test_an_hour_far_beyond_its_nose_is_solved_by_redispatch():
    # The line carries 200 MW at most, and the merit order sends 1,800.
    units = [*sources(size_mw=3000), *(unit(n, 2, 3000, 90, p_mw=975) for n in "ab")]
    grid, operation = run(pair(2000, *units, x=0.5), [0.9], security="intact")
    assert operation.status.item() == "solved"
    assert made(grid, operation, "east") + made(grid, operation, "west") < 221


@pytest.mark.parametrize(
    ("load_mva", "deviation", "failure"),
    [
        (40 + 50j, 50, "n-1 low voltage"),  # from 0.946 p.u. to 0.882
        (40 + 30j, 3, "n-1 voltage drop"),  # from 0.968 to 0.932
        (230 + 30j, 50, "n-1 no solution"),  # one circuit carries 219 MW
    ],
)
def test_a_unit_is_started_for_what_the_loss_of_a_circuit_would_do(load_mva, deviation, failure):
    grid = feeder(load_mva, local(q_max_mvar=150), x=0.2, circuits=2)
    options = {"voltage_schedules": "case", "max_deviation_percent": deviation, "lose": ["1-2:1"]}
    _, intact = run(grid, security="intact", **options)
    assert intact.hourly.failed_criteria.item() == [failure] and intact.actions.empty
    _, secured = run(grid, security="n-1", **options)
    assert secured.hourly.secure.item() and kinds(secured, 0) == {"start"}


def test_an_outage_s_low_voltage_is_met_by_set_points_where_they_are_enough():
    grid = feeder(40 + 50j, local(), x=0.2, circuits=2)
    _, operation = run(grid, security="n-1")
    assert taken(operation) == [("set_point", "bus 1")]
    assert far_end_pu(40 + 50j, 0.2, operation.points.vm_setpoint_pu[0, 0]) >= 0.9


def test_an_outage_that_nothing_can_solve_is_a_finding_and_costs_nothing():
    grid = feeder(330 + 0j, local(q_max_mvar=5), x=0.2, circuits=2)  # 276 MW from 1.05 p.u.
    _, operation = run(grid, security="n-1")
    assert operation.hourly.cause.item().startswith("there is no solution after the loss of 1-2")
    assert taken(operation) == []


def test_load_that_an_outage_cuts_off_is_no_violation():
    buses = [bus(1), bus(2, 50), bus(3, 20)]
    grid = grid_of(buses, [line(1, 2), line(1, 2), line(2, 3)], sources())
    _, operation = run(grid, security="n-1")
    assert operation.hourly.secure.item() and operation.actions.empty


def test_the_load_margin_is_not_secured():
    grid, operation = run(feeder(70 + 0j, local(), x=0.5), security="intact")
    assert load_margin(solve(grid, operation.points)).value == approx([100 / 70 - 1], abs=1e-3)


@pytest.mark.parametrize(
    "lists",
    [
        losing("shunt 2"),
        losing("fixed shunt 2"),
        Contingencies(
            con=ListFile(name="x.con", text="CONTINGENCY A\nREMOVE SHUNT 1 FROM BUS 2\nEND\nEND\n")
        ),
    ],
    ids=["shunt", "fixed shunt", "con"],
)
def test_a_fixed_shunt_that_the_year_switches_is_lost_by_its_own_name(lists):
    buses = [bus(1), bus(2, 10, load_mvar=100, shunt_mvar=100)]
    grid, options = grid_of(buses, [line(1, 2, 0.1)], sources()), OperationSettings(security="none")
    series = series_of(grid, [1.0])
    assert [o.name for o in lists.outages(grid)]  # as the study checks it
    grid = prepare(grid, series, options)
    operation = operate(grid, series, options, lists)
    results = analyse_outages(operation.solution, series.time, lists.outages(grid))
    assert results.outages.vm_min_pu.item() == approx(far_end_pu(10 + 100j, 0.1))
    assert "n-1 low voltage" in operation.hourly.failed_criteria.item()
