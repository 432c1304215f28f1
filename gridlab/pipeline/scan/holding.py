"""The stage that judges a variant's hours as the study itself operated them."""

from gridlab.pipeline.scan.operating import operation_tables
from gridlab.pipeline.work import stage
from gridlab.planning.held import carried_watch, hold_days
from gridlab.steady.n1.listing import Contingencies
from gridlab.store.entries import Entry
from gridlab.store.files import Tables
from gridlab.store.schedule import schedule_from_tables, schedule_to_tables
from gridlab.store.year import grid_from_tables, points_from_table, series_from_table


@stage
def hold_hours(
    grid: Entry, base: Entry, series: Entry, chunk: Entry, schedule: Entry, lists: Contingencies
) -> Tables:
    """The tables of `operate_hours` and a schedule. The chunk and its schedule are the `base`'s."""
    (new, settings), (old, _) = grid_from_tables(grid.tables()), grid_from_tables(base.tables())
    hours = series_from_table(series.table("series"))
    points = points_from_table(chunk.table("points"), old, settings)
    planned, watch = schedule_from_tables(schedule.tables())
    watch = carried_watch(old, watch, new, lists)
    operation, planned = hold_days(old, points, planned, new, hours, settings, lists, watch)

    actions = chunk.frame("actions")
    gone = actions["element"].isin({*old.units.name} - {*new.units.name[new.units.available]})
    # Without a retired unit's part, the rest of an hour's actions would pass for a saving.
    actions["cost"] = actions["cost"].mask(actions["time"].isin(actions["time"][gone]))
    stand = actions["time"].isin(hours.time[operation.status != "infeasible"])
    actions = actions[stand & ~gone].reset_index(drop=True)
    return (
        operation_tables(hours, operation)
        | {"actions": actions}
        | schedule_to_tables(planned, watch)
    )
