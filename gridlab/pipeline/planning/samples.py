"""Which hours the search for a plan is given."""

import numpy as np
import pandas as pd

from gridlab.report.outcome import named_in

SMALL_BUSES = 200
MOST_SMALL, RANGE_LARGE = 96, (8, 48)  # hours, on a small grid and on a large one


def needs_investment(hours: pd.DataFrame) -> pd.Series:
    """An hour that fails counts too if no cure was sought for it."""
    return hours["cure"].isin(["investment"]) | (~hours["secure"] & hours["cure"].isna())


def failing_sample(hours: pd.DataFrame, representatives: pd.Series, buses: int) -> pd.DataFrame:
    """The `first` are searched on, and the plan is then checked on the others.

    The first have failing hours of each obstacle, from its least load to its most, and those that
    represent the most of the rest. `representatives` has their weights, by time.
    """
    size, rows = _size(hours, buses), _rows(hours)
    failing = rows[needs_investment(hours)].sort_values("load_mw", kind="stable")
    groups = [own for _, own in failing.groupby("place", dropna=False)]
    groups = sorted(groups, key=len, reverse=True)[: size // 2]
    shares = np.sqrt([len(own) for own in groups])  # so that a rare obstacle is seen too
    counts = np.ceil(size * shares / shares.sum()) if len(failing) > size else [size] * len(groups)
    first = pd.concat([_spread(own, int(n)) for own, n in zip(groups, counts, strict=True)])
    others = _spread(failing.drop(first.index), size * (20 if buses <= SMALL_BUSES else 4))
    typical = representatives.drop(failing.index, errors="ignore").nlargest(size // 4)
    first = pd.concat([first, rows.loc[typical.index].assign(weight=typical)])
    return pd.concat([first.assign(first=True), others.assign(first=False)])


def dear_sample(hours: pd.DataFrame, buses: int) -> pd.DataFrame:
    """Hours drawn by their cost of securing. Each weighs the cost that it stands for."""
    size, rows = _size(hours, buses), _rows(hours)
    cost = hours["securing_cost"].clip(lower=0).fillna(0).cumsum().to_numpy()
    drawn, times = np.unique(
        np.searchsorted(cost, (np.arange(size) + 0.5) / size * cost[-1]), return_counts=True
    )
    return rows.iloc[drawn].assign(weight=times * cost[-1] / size, first=True)


def _size(hours: pd.DataFrame, buses: int) -> int:
    return MOST_SMALL if buses <= SMALL_BUSES else int(np.clip(len(hours) // 50, *RANGE_LARGE))


def _rows(hours: pd.DataFrame) -> pd.DataFrame:
    named = named_in(hours["obstacle"].fillna(hours["cause"])).fillna("")
    outages = zip(named["outage"], named_in(hours["cause"])["outage"].fillna(""), strict=True)
    return pd.DataFrame(
        {
            "row": np.arange(len(hours)),
            "load_mw": hours["load_mw"],
            "place": named["kind"] + named["element"].replace("", pd.NA).fillna(named["outage"]),
            "outages": list(map(list, outages)),
        }
    )


def _spread(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Evenly, and from the last, each with the rows that it stands for."""
    chosen = np.unique(np.linspace(len(rows) - 1, 0, min(count, len(rows))).round().astype(int))
    return rows.iloc[chosen].assign(weight=len(rows) / max(len(chosen), 1))
