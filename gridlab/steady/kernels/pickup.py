"""After an outage, the units share the slack by their weights, each as far as its limit.

What lies beyond all the limits is shared by weight again, and is the case's shortfall.
"""

from gridlab.compiled import inlined
from gridlab.lanes import (
    Mask,
    Pack,
    any_lane,
    gather,
    larger,
    load,
    pack,
    smaller,
    store,
    where,
)
from gridlab.pairs import Pair, store_pair
from gridlab.quantities import BASE_MVA
from gridlab.steady.kernels.data import Cases, Layout, Schedule, Workspace

PLACED_PU = 1e-11


@inlined
def load_room(layout: Layout, cases: Cases, schedule: Schedule) -> None:
    outputs = load(schedule.output, 0)
    for k, unit in enumerate(layout.pickup_unit):
        running, p_mw = load(schedule.running, unit), gather(cases.unit_p_mw, outputs, unit)
        down_mw, up_mw = p_mw - layout.pickup_limits[k, 0], layout.pickup_limits[k, 1] - p_mw
        store(schedule.room, 3 * k, running * layout.unit_weight[unit])
        store(schedule.room, 3 * k + 1, larger(pack(0.0), down_mw * (1 / BASE_MVA)))
        store(schedule.room, 3 * k + 2, larger(pack(0.0), up_mw * (1 / BASE_MVA)))


@inlined
def share_slack(layout: Layout, work: Workspace) -> None:
    """Find each bus's share of the slack as it stands, and of a change in it."""
    schedule = work.schedule
    for unit in layout.pickup_unit:
        store(schedule.share, layout.unit_bus[unit], 0.0)
        store(schedule.next_share, layout.unit_bus[unit], 0.0)
    for island in range(len(layout.pickup_start) - 1):
        first, stop = layout.pickup_start[island], layout.pickup_start[island + 1]
        slack = load(work.state.slack, island)
        size, falls = larger(abs(slack), pack(PLACED_PU)), slack < 0

        # What the units take is concave in the level, so this rises to it in a few rounds.
        level, left, free, whole = pack(0.0), size, pack(0.0), pack(0.0)
        for _ in range(first, stop + 1):
            left, free, whole = size, pack(0.0), pack(0.0)
            for k in range(first, stop):
                weight, taken, has_room = _taken(schedule, k, level, falls)
                left, free, whole = (
                    left - taken,
                    free + where(has_room, weight, 0.0),
                    whole + weight,
                )
            rises = (left > 0.1 * PLACED_PU) & (free > 0)
            if not any_lane(rises):
                break
            level = where(rises, level + left / free, level)

        full, per_size = free == 0, 1.0 / size
        per_weight = where(whole > 0, 1.0 / where(full, whole, free), 0.0)
        for k in range(first, stop):
            weight, taken, has_room = _taken(schedule, k, level, falls)
            i, more = layout.unit_bus[layout.pickup_unit[k]], where(has_room | full, weight, 0.0)
            more = more * per_weight
            store(schedule.next_share, i, load(schedule.next_share, i) + more)
            store(schedule.share, i, load(schedule.share, i) + (taken + more * left) * per_size)
        sign = slack * per_size
        store_pair(work.linear.pickup, island, Pair(sign * level, sign * where(full, left, 0.0)))


@inlined
def _taken(schedule: Schedule, k: int, level: Pack, falls: Mask) -> tuple[Pack, Pack, Mask]:
    """A unit's weight, what it takes at this level, and whether it has room for more."""
    weight = load(schedule.room, 3 * k)
    room = where(falls, load(schedule.room, 3 * k + 1), load(schedule.room, 3 * k + 2))
    return weight, smaller(weight * level, room), weight * level < room
