from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from gridlab.dynamics.critical import critical_clearing_times
from gridlab.dynamics.faults import NONE, Faults
from gridlab.dynamics.system import initialise
from gridlab.errors import InputError
from gridlab.pipeline.faults.points import load_levels
from gridlab.pipeline.learn import extra
from gridlab.pipeline.learn.drawn import Draw
from gridlab.pipeline.learn.extra import (
    boundary_cases,
    chunk_sizes,
    crossed,
    extra_cases,
    nearby_points,
    riskier_more_often,
    similar_grid,
)
from gridlab.pipeline.learn.roles import (
    BY_FAULT,
    ROLES,
    LineRoles,
    corridors,
    fault_roles,
)
from gridlab.pipeline.learn.training import rationed
from gridlab.store.learning import cases_from_table, cases_to_table
from gridlab.study import load_case
from gridlab.tsa.ensemble import Ensemble
from gridlab.tsa.machine_set import MachineSet
from tests.tsa.swings import INERTIA_MWS, swings

LINES = [f"{k}-{k + 1}" for k in range(30)]


@pytest.fixture(scope="module")
def study():
    return load_case("ieee39-paper")


@pytest.fixture(scope="module")
def s0(study):
    return load_levels(study)[0]


def test_a_line_has_one_role_whatever_the_order_and_keeps_it():
    roles = LineRoles.of(LINES, 4)
    assert roles == LineRoles.of(LINES[::-1], 4)
    assert sorted(sum(roles.folds, roles.unseen)) == sorted(LINES)
    assert [len(roles.unseen), *map(len, roles.left_out)] == [6] * 5
    later = roles.with_lines([*LINES[5:], "new"])
    assert later.unseen == roles.unseen
    assert [[line for line in fold if line != "new"] for fold in later.folds] == roles.folds
    assert [len(lines) for lines in LineRoles.of(LINES, 1).left_out] == [6]
    with pytest.raises(InputError, match="at least 3 lines"):
        LineRoles.of(LINES[:2], 4)


def test_a_fault_has_its_role_whatever_else_is_in_the_sweep():
    columns = {"point": range(9), "line": LINES, "position": [0.5], "kind": ["three_phase"]}
    columns["duration_s"] = np.arange(10) / 10
    faults = pd.MultiIndex.from_product(columns.values(), names=list(columns)).to_frame(index=False)
    by_fault = np.full(9, BY_FAULT)
    roles = fault_roles("S0", faults, LINES[:6], by_fault)
    assert np.array_equal(fault_roles("S0", faults[::-7], LINES[:6], by_fault), roles[::-7])
    assert np.array_equal(roles == "unseen_lines", faults["line"].isin(LINES[:6]))
    shares = [np.mean(roles == role) for role in ROLES]
    assert shares == pytest.approx([0.48, 0.16, 0.16, 0.2], abs=0.03)
    of_hours = np.resize(ROLES[:3], 9)
    by_hour = pd.Series(fault_roles("hours", faults, [], of_hours)).groupby(faults["point"])
    assert (by_hour.nunique() == 1).all()
    assert set(by_hour.first()) == {"training", "validation", "test"}


def test_lines_are_drawn_half_evenly_and_half_by_their_unstable_cases(s0):
    lines, own = s0.lines[:4], swings(8)
    own = replace(own, line=corridors(s0.grid)[lines[[0, 0, 0, 1, 2, 2, 3, 3]]])
    for label, times in (([0, 0, 0, 0, 1, 1, 1, 1], [4, 2, 1, 1]), ([1] * 8, [1] * 4)):
        found = riskier_more_often(s0.grid, lines, replace(own, label=np.array(label)))
        assert found.tolist() == lines.repeat(times).tolist()


@pytest.mark.parametrize(("duration_s", "wanted"), [(0.15, 100), (0.09, 19)])
def test_faults_are_drawn_until_enough_are_unstable_to_calibrate_on(study, s0, duration_s, wanted):
    """The shorter faults are all stable on this line, so longer ones must stand in."""
    settings = replace(study.settings.dynamics, durations_s=(duration_s,), positions=(0.02,))
    line, point = np.flatnonzero(s0.grid.branches.name == "21-22"), s0.solve()[np.array([5])]
    draw = Draw(point, s0.dynamics, line, settings, np.random.default_rng(0))
    found = draw.to_calibrate_on(1000, needed=19)
    unstable_s = found.duration_s[found.label == 0]
    assert len(unstable_s) >= wanted
    assert np.sum(found.label == 1) <= 200
    assert (unstable_s.min() > 1.1 * duration_s) == (wanted == 19)


def test_parallel_circuits_are_one_line_whatever_they_are_called(s0):
    branches = s0.grid.branches
    turned = replace(branches, from_bus=branches.to_bus, to_bus=branches.from_bus)
    renamed = replace(s0.grid, branches=replace(turned, name=np.char.add("L", branches.name)))
    assert corridors(renamed)[s0.lines].tolist() == branches.name[s0.lines].tolist()


def test_a_nearby_point_balances_and_is_none_of_the_studys(s0):
    near = nearby_points(s0.grid, s0.points, 200, np.random.default_rng(0))
    assert (near.unit_online == s0.points.unit_online[0]).all()
    surplus = near.unit_p_mw.sum(axis=1) / near.load_mw.sum(axis=1)
    assert surplus == pytest.approx(s0.points.unit_p_mw.sum() / s0.points.load_mw.sum(), abs=1e-6)
    apart_mw = np.abs(near.load_mw[:, None] - s0.points.load_mw).max(axis=2)
    assert apart_mw.min() > 5


def test_a_similar_grid_has_the_same_elements_in_service(s0):
    branches = similar_grid(s0.grid, s0.lines, np.random.default_rng(0)).branches
    changed = branches.impedance_pu != s0.grid.branches.impedance_pu
    assert np.array_equal(np.flatnonzero(changed), s0.lines)
    assert np.array_equal(branches.in_service, s0.grid.branches.in_service)


def test_the_tries_of_a_fault_bracket_its_critical_clearing_time(study, s0):
    settings = replace(study.settings.dynamics, positions=(0.5,), kinds=("three_phase",))
    line = np.flatnonzero(s0.grid.branches.name == "3-4")
    solution = s0.solve()[np.array([4])]
    cases = boundary_cases(solution, s0.dynamics, line, settings, 10, np.random.default_rng(0))
    fault = Faults.of(branch=line, position=0.5, duration_s=0.0, trip=line)
    (critical_s,) = critical_clearing_times(initialise(solution, s0.dynamics), fault).value_s
    margin_s = critical_s - cases.duration_s
    assert np.array_equal(cases.label == 1, margin_s > 0)
    assert ((cases.margin_low_s - 1e-3 <= margin_s) & (margin_s <= cases.margin_high_s)).all()
    assert np.median(cases.margin_high_s - cases.margin_low_s) < 0.08


def test_a_crossed_fault_trips_any_line_of_its_group_alike():
    lines, groups = np.array([7, 3, 9, 4, 8]), np.array([0, 1, 0, 2, 0])
    faults = Faults.of(branch=np.repeat(lines, 900), position=0.5, duration_s=0.1)
    found = crossed(faults, lines, groups, np.random.default_rng(0))
    shares = pd.crosstab(found.branch, found.trip, normalize="index").loc[lines, lines]
    together = groups[:, None] == groups
    assert np.array_equal(shares > 0, together)
    assert shares.to_numpy() == pytest.approx(together / together.sum(axis=0), abs=0.05)


@pytest.mark.parametrize("trip", [True, False])
def test_no_extra_case_shows_a_member_a_line_that_it_leaves_out(study, s0, trip):
    names = corridors(s0.grid)
    roles = LineRoles.of(names[s0.lines].tolist(), 4)
    settings = replace(study.settings.dynamics, trip=trip, horizon_s=1.0)
    options = {"slack": s0.slack, "q_limits": s0.q_limits, "rng": np.random.default_rng(0)}
    with patch.object(extra, "simulate", wraps=extra.simulate) as simulate:
        plain, mixed = extra_cases(
            s0.grid, s0.dynamics, s0.points, s0.lines, roles, settings, count=1000, **options
        )
    faults = Faults.concatenate([call.args[1] for call in simulate.call_args_list])
    assert set(names[faults.branch]).isdisjoint(roles.unseen)
    if trip:
        for fold in roles.folds:
            assert np.array_equal(*np.isin(names[[faults.branch, faults.trip]], fold))
        assert len(plain) > len(mixed) > 0.15 * 1000
        assert np.sum(faults.branch != faults.trip) > len(mixed) / 2
    else:
        assert (len(mixed), set(faults.trip)) == (0, {NONE})


@pytest.mark.parametrize(("count", "machines"), [(500, 435), (2_000, 435), (6_000, 435)])
def test_the_smallest_chunk_has_crossed_faults(study, s0, count, machines):
    sizes = chunk_sizes(count, machines)
    assert count <= sum(sizes) < count + len(sizes)
    roles = LineRoles.of(corridors(s0.grid)[s0.lines].tolist(), 4)
    settings = replace(study.settings.dynamics, horizon_s=1.0)
    options = {"slack": s0.slack, "q_limits": s0.q_limits, "rng": np.random.default_rng(0)}
    _, mixed = extra_cases(
        s0.grid, s0.dynamics, s0.points, s0.lines, roles, settings, count=min(sizes), **options
    )
    assert len(mixed) > 0


def test_every_label_counts_against_the_share():
    own = dict(zip(ROLES, (swings(n, seed=n) for n in (960, 320, 321, 399)), strict=True))
    live = Ensemble([MachineSet.seeded(INERTIA_MWS, 0)], [[]])
    kept, chosen = rationed(own, live, 0.05, np.random.default_rng(0))
    known = [kept["training"], kept["validation"], chosen]
    assert sum(np.isfinite(cases.label).sum() for cases in known) == 100
    assert sum(np.isfinite(cases.margin_low_s).sum() for cases in known) == 100
    assert set(chosen.duration_s) <= set(own["training"].duration_s)
    assert kept["test"] is own["test"]


@pytest.mark.parametrize("count", [0, 7])
def test_cases_are_the_same_from_their_table(count):
    cases = swings(7).with_missing(0.1, np.random.default_rng(0))[:count]
    np.testing.assert_equal(vars(cases_from_table(cases_to_table(cases))), vars(cases))
