"""A year's schedule, under the study's policy."""

import numpy as np

from gridlab.grid.model import Grid
from gridlab.year.fleet import policy_of
from gridlab.year.policy.anchored import anchored
from gridlab.year.policy.economic import Economic
from gridlab.year.policy.outlook import Outlook, Schedule
from gridlab.year.policy.runs import barred, days_of
from gridlab.year.series import Series
from gridlab.year.settings import OperationSettings


def schedule_year(grid: Grid, series: Series, settings: OperationSettings) -> Schedule:
    """For a grid from `prepare`. The outputs cover an estimate of the losses."""
    outlook, policy = Outlook(grid, series, settings), policy_of(grid.units, series, settings)
    offers = outlook.offers
    lower_mw, upper_mw, may_run = offers.lower_mw, offers.upper_mw, offers.startable
    if policy == "economic":
        made = Economic(outlook)
        online, p_mw, lower_mw, upper_mw = made.online, made.p_mw, made.lower_mw, made.upper_mw
        may_run = made.may_run
    elif policy == "case":
        online, p_mw = anchored(outlook)
    else:
        online, p_mw = offers.online, np.clip(grid.units.p_mw, lower_mw, upper_mw) * offers.online
    secured = policy == "economic" and settings.security != "none"
    reserved = made.reserved() if secured else online
    return Schedule(
        day=days_of(series.time),
        online=online,
        p_mw=p_mw,
        lower_mw=lower_mw,
        upper_mw=upper_mw,
        in_reserve=reserved & ~online,
        barred=barred(grid.units, series.time, reserved) | (offers.startable & ~may_run),
    )
