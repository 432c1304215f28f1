"""The part that each line and each of a study's own faults plays: training, validation or test.

Roles come from hashes of names, so they are fixed before any training and no seed moves them. A
case that an earlier scenario has keeps the role that it had there.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gridlab.errors import InputError
from gridlab.grid.model import Flags, Grid, Integers, Texts
from gridlab.pipeline.learn.topology import Topology
from gridlab.tsa.cases import Cases
from gridlab.tsa.measurements import INSTANTS, QUANTITIES

TEST_ROLES = ("test", "unseen_lines")
ROLES = ("training", "validation", *TEST_ROLES)
UNSEEN_SHARE = 0.2  # of the lines
TEST_SHARE, VALIDATION_SHARE = 0.2, 0.2  # of the faults on the others
BY_FAULT = "by fault"  # in place of the role of a whole operating point
LEAST_FOLDS = 4  # so that no member leaves out more than a quarter of the lines
LEAST_LINES = 3

LEAST_OF_A_ROLE = 5

_SAME = 0.01  # in every measurement's own unit: well above the solvers' tolerances


@dataclass(frozen=True, kw_only=True)
class LineRoles:
    unseen: Sequence[str]  # by training and the gate; a year's model is calibrated on them too
    folds: Sequence[Sequence[str]]  # the others
    members: int
    by_fold: bool = True  # whether to calibrate on lines that members leave out, or on new hours

    @property
    def left_out(self) -> Sequence[Sequence[str]]:
        """The lines that each member does not train on."""
        return self.folds[: self.members] if self.by_fold else [()] * self.members

    @classmethod
    def of(cls, lines: Sequence[str], members: int, *, by_fold: bool = True) -> Self:
        if len(lines) < LEAST_LINES:
            raise InputError(
                f"A classifier needs faults on at least {LEAST_LINES} lines, to train, calibrate "
                f"and test on, and the study has {len(lines)}. Name more in dynamics.lines."
            )
        unseen = sorted(lines, key=lot)[: round(UNSEEN_SHARE * len(lines))]
        folds = [()] * max(members, LEAST_FOLDS)
        return cls(unseen=unseen, folds=folds, members=members, by_fold=by_fold).with_lines(lines)

    def folds_of(self, lines: Iterable[str]) -> Integers:
        number = {line: k for k, fold in enumerate(self.folds) for line in fold}
        return np.array([number[line] for line in lines])

    def with_lines(self, lines: Iterable[str]) -> Self:
        """Each line that has no role yet joins the smallest fold."""
        folds = [list(fold) for fold in self.folds]
        for line in sorted(set(lines).difference(self.unseen, *folds), key=lot):
            min(folds, key=len).append(line)
        return replace(self, folds=folds)


def corridors(grid: Grid) -> Texts:
    """Each branch by the buses at its ends, which is what a line is called here.

    Parallel circuits then share a role, and a line keeps its role when it is renamed.
    """
    ends = grid.buses.number[[grid.branches.from_bus, grid.branches.to_bus]]
    return np.array([f"{low}-{high}" for low, high in np.sort(ends, axis=0).T])


def fault_roles(scenario: str, faults: pd.DataFrame, unseen: Sequence[str], points: Texts) -> Texts:
    """One of `ROLES` for each row of a sweep's table, whose lines are corridors.

    `points` has each operating point's role, or `BY_FAULT` where its faults draw their own.
    """
    what = faults[["point", "line", "position", "kind", "duration_s"]].itertuples(index=False)
    lots = np.array([lot(" ".join(map(str, (scenario, *fault)))) for fault in what])
    held_out = [lots < TEST_SHARE, lots < TEST_SHARE + VALIDATION_SHARE]
    of_point = points[faults["point"].to_numpy()]
    drawn = np.select(held_out, ["test", "validation"], "training")
    roles = np.where(of_point == BY_FAULT, drawn, of_point)
    return np.where(faults["line"].isin(unseen), "unseen_lines", roles)


def lot(name: str) -> float:
    """A number from 0 to 1 that looks random, and depends on the name alone."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) / 2**64


def divided(
    scenario: str,
    grid: Grid,
    faults: pd.DataFrame,
    values: NDArray[np.float32],
    machines: Sequence[str],
    unseen: Sequence[str],
    point_roles: Sequence[str],
    earlier: Sequence[Topology],
) -> tuple[dict[str, Cases], pd.DataFrame, Integers]:
    """A sweep's labelled cases by role, the table of those in `test`, and the points not held out.

    `point_roles` are as `fault_roles` takes them. `earlier` are the scenarios on this grid that
    the model has learnt.
    """
    line = corridors(grid)[pd.Index(grid.branches.name).get_indexer(faults["line"])]
    cases = Cases.of(
        machines,
        values.reshape(len(faults), INSTANTS, len(machines), len(QUANTITIES)),
        faults["duration_s"],
        label=faults["label"].to_numpy(float, na_value=np.nan),
        line=line,
    )
    # Whole points may leave a role with too few faults, as when only a few hours are kept.
    for points in (np.array(point_roles), np.full(len(point_roles), BY_FAULT)):
        role = fault_roles(scenario, faults.assign(line=line), unseen, points)
        role = with_earlier_roles(role, cases, earlier)
        role[np.isnan(cases.label)] = ""
        if min(np.sum(role == name) for name in ROLES if name != "unseen_lines") >= LEAST_OF_A_ROLE:
            break
    else:
        others = faults.loc[np.isnan(cases.label), "reason"]
        raise InputError(
            f"Only {len(faults) - len(others)} faults of {scenario} end stable or unstable, too "
            "few to train and test on. Add durations, positions or load levels in [dynamics]."
            + "".join(f" Of the others, most fail as {why}" for why in others.mode()[:1])
        )
    tested = faults[role == "test"].reset_index(drop=True)
    open_points = np.flatnonzero(np.isin(points, ["training", BY_FAULT]))
    return {name: cases[role == name] for name in ROLES}, tested, open_points


def with_earlier_roles(role: Texts, cases: Cases, earlier: Sequence[Topology]) -> Texts:
    """Each case's role, unless an earlier topology had the same case in another."""
    role = role.copy()
    for name, others in _by_role(earlier):
        role[_repeats(cases, others)] = name
    return role


def _by_role(earlier: Sequence[Topology]) -> Iterator[tuple[str, Cases]]:
    """Training comes last, so that it prevails."""
    for held_out in ("test", "validation"):
        yield from ((held_out, topology.cases(held_out)) for topology in earlier)
    for topology in earlier:
        # With labels rationed, the extra cases are those of its own that were chosen for one.
        trained_on = topology.to_train_on() if topology.rationed else topology.cases("training")
        yield "training", trained_on


def _repeats(cases: Cases, others: Cases) -> Flags:
    """Whether each case is on the line of one of the others, lasts as long and measures alike."""
    found, candidates = np.zeros(len(cases), dtype=bool), _rows_by_fault(others)
    for fault, rows in _rows_by_fault(cases).items():
        if fault in candidates:
            alike = others[candidates[fault]].on(cases.machines)
            found[rows] = (
                cdist(_flat(cases.values[rows]), _flat(alike.values), "chebyshev").min(axis=1)
                < _SAME
            )
    return found


def _rows_by_fault(cases: Cases) -> dict[tuple[str, float], Integers]:
    return pd.Series(cases.label).groupby([cases.line, cases.duration_s]).indices


def _flat(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.nan_to_num(values).reshape(len(values), -1)
