"""PSLF's epc.

powerio takes a unit's set-point and a phase shift from the wrong columns, ignores a transformer's
base and fixed taps, lays a line's sections in parallel, and drops every control. So each record is
read here too, by the position of its values after the colon.
"""

import re
from collections import defaultdict
from collections.abc import Container
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

from gridlab.errors import InputError, listing
from gridlab.grid.case import Case, Tap, ratings
from gridlab.grid.formats.parsed import Record
from gridlab.grid.formats.powerio.finish import finish
from gridlab.grid.formats.powerio.nameplate import VariableTap, shunt_control, winding
from gridlab.grid.formats.powerio.network import Network
from gridlab.grid.formats.powerio.windings import add_element
from gridlab.grid.model import BASE_MVA, Regulated
from gridlab.grid.text_file import case_text

READS = {".epc": "PSLF"}

_TOKEN = re.compile(r'"([^"]*)"|(:|[^\s":]+)')
_HEADING = re.compile(r"([a-z][a-z ]*?) data\s*\[\s*(\d+)\s*\]", re.IGNORECASE)
_TAP_TYPES = {2: Regulated.VOLTAGE, 3: Regulated.MVAR, 4: Regulated.MW}
_COUNTED = ("bus", "branch", "transformer", "generator", "load", "shunt", "svd")
_DEVICES = {"dc converter": "dc_grids", "vs converter": "dc_grids", "motor": "other_devices"}
_KNOWN = {*_COUNTED, *_DEVICES, "area", "zone", "gcd", "dc bus", "dc line", "z table", "qtable"}
_KNOWN |= {"substation", "interface", "interface branch", "transaction", "owner", "ba"}
_KNOWN |= {"injgroup", "injgrpelem"}
_SWING, _UNLIMITED = 0, -2  # bus types, beside 1 for a load bus and 2 for a generator bus
_LATITUDE, _LONGITUDE = 14, 15  # among a bus's values


class Row(NamedTuple):
    """A record: what is before its colon, what is after it, and where its second line starts."""

    line: int
    key: list[str]
    values: list[str]
    second: int

    def __call__(self, at: int, default: float = 0.0) -> float:
        try:
            return float(self.values[at]) if at < len(self.values) else default
        except ValueError:
            raise InputError(f"Line {self.line}: {self.values[at]!r} is not a number.") from None

    def whole(self, at: int) -> int:
        return int(Row(self.line, [], [self.label(at) or "0"], 0)(0))

    def label(self, at: int) -> str:
        return self.key[at].strip() if at < len(self.key) else ""


def read(path: Path) -> Case:
    """An epc file's case."""
    text = case_text(path)
    rows = _sections(text)
    network = Network(re.sub(r"(?m)^\s*[#@].*$", "", text), "pslf", path.stem)
    scheduled = dict(zip(network.buses, rows["bus"], strict=True))
    for number, row in scheduled.items():
        network.buses[number].in_service &= row(0) in (_SWING, _UNLIMITED, 1, 2, 3)
        if len(row.values) > _LONGITUDE:
            network.buses[number].place(row.values[_LONGITUDE], row.values[_LATITUDE])
    for kind, names in ("area", network.case.area_names), ("zone", network.case.zone_names):
        names |= {row.label(0): row.label(1) for row in rows[kind] if row.label(1)}
    for load, row in zip(network.tables["loads"], rows["load"], strict=True):
        load["mended"] = {"load_id": row.label(3), "scales": not row(15)}
    if fixed_at := [row.label(0) for row in rows["load"] if row(0) and row(15)]:
        network.case.notes.append(
            f"Non-conforming load at bus {listing(fixed_at)} follows no load series, and does not "
            "grow in the load margin."
        )
    for unit, row in zip(network.tables["generators"], rows["generator"], strict=True):
        _mend_unit(network, unit, row, scheduled)
    shunts, fixed = network.tables["shunts"], len(rows["shunt"])
    for shunt, row in zip(shunts[fixed:], rows["svd"], strict=True):
        _mend_svd(network, shunt, row, scheduled)
    network.tables["branches"] = network.tables["branches"][: len(rows["branch"])]
    on_lines = _mend_lines(network, rows["branch"], list(zip(shunts, rows["shunt"], strict=False)))
    network.tables["shunts"] = [shunt for shunt in shunts if id(shunt) not in on_lines]
    for row in rows["transformer"]:
        _add_transformer(network, row)
    network.tables["hvdc"] = []
    for kind, name in _DEVICES.items():
        for row in filter(lambda row: row(0), rows[kind]):
            network.unknown_mva[row.whole(0)] = device = f"the {kind} at bus {row.key[0]}"
            network.case.approximate(name, device)
    for row in rows["gcd"]:
        network.case.approximate("other_controls", f"the gcd record on line {row.line}")
    return finish(network, numbered=True)


def _sections(text: str) -> defaultdict[str, list[Row]]:
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    counts: dict[str, int] = {}
    section, in_prose, continued = "", False, []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if in_prose or line.lower() in ("title", "comments", "solution parameters"):
            in_prose = line != "!"
        elif line.lower() == "end":
            break
        elif heading := _HEADING.match(line):
            counts[section := heading[1].lower()] = int(heading[2])
        elif line and line[0] not in "#@":
            continued.append([a or b for a, b in _TOKEN.findall(line.removesuffix("/"))])
            if not line.endswith("/"):
                tokens = [token for part in continued for token in part]
                colon = tokens.index(":") if ":" in tokens else len(tokens)
                second = len(continued[0]) - colon - 1
                rows[section].append(Row(number, tokens[:colon], tokens[colon + 1 :], second))
                continued = []
    else:
        raise InputError('The file is cut short: it has no last line "end".')
    if unknown := [f"{section} data" for section in rows if section and section not in _KNOWN]:
        raise InputError(
            f"These sections are not supported: {listing(unknown)}. Remove any that does not bear "
            "on the power flow."
        )
    for section in _COUNTED:
        if len(rows[section]) != counts.get(section, 0):
            raise InputError(
                f"The {section} data has {len(rows[section])} records, but its heading says "
                f"{counts[section]}."
            )
    return rows


def _regulated(row: Row, at: int, own: int, buses: Container[int]) -> int:
    bus = int(row(at)) if row(at) > 0 else own
    if bus not in buses:
        raise InputError(f"Line {row.line}: the regulated bus, {bus}, is not listed.")
    return bus


def _mend_unit(network: Network, unit: Record, row: Row, scheduled: dict[int, Row]) -> None:
    """A unit holds its regulated bus at that bus's scheduled voltage."""
    target, kind = _regulated(row, 1, unit["bus"], scheduled), scheduled[unit["bus"]](0)
    unit |= {"regulated_bus": target, "vg": scheduled[target](1), "q_key": row(5)}
    unit["voltage_regulation_on"] = kind != 1
    unit["mended"] = {"machine_id": row.label(3), "name": row.label(4)}
    if row(18):
        unit["mended"]["source_impedance_pu"] = complex(row(17), row(18))
    if kind == _UNLIMITED or (kind == _SWING and unit["qmin"] == unit["qmax"]):
        unit["qmin"], unit["qmax"] = -inf, inf
    for what, stated in ("line drop compensation", row(15) or row(16)), ("Q table", row(54)):
        if stated and unit["in_service"] and kind != 1:
            owner = f"unit {row.label(3)} at bus {unit['bus']}"
            network.case.approximate("other_controls", f"the {what} of {owner}")


def _mend_svd(network: Network, shunt: Record, row: Row, scheduled: dict[int, Row]) -> None:
    """Types 1 and 4 have steps, and type 2 is continuous. Other fields follow the ten blocks."""
    kind, base = row(1), network.tables["base_mva"]
    target = _regulated(row, 2, shunt["bus"], scheduled)
    blocks = [(row(k), base * row(k + 1)) for k in range(row.second, row.second + 20, 2)]
    mode = {1.0: "discrete", 2.0: "continuous", 4.0: "discrete"}.get(kind, "locked")
    if mode == "discrete" and row(9) < row(10):  # it has a continuous element as well
        mode = "locked"
    if mode == "continuous" and row(12) < row(13):
        blocks = [(1, base * row(12)), (1, base * row(13))]
    if mode == "locked" and kind and shunt["in_service"]:
        network.case.approximate("other_controls", f"the type {kind:g} svd at bus {shunt['bus']}")
    pu = scheduled[target](1)
    shunt["control"] = shunt_control(mode, target, pu - abs(row(11)), pu + abs(row(11)), blocks)
    shunt["mended"] = {"shunt_id": row.label(3)}


def _mend_lines(network: Network, rows: list[Row], shunts: list[tuple[Record, Row]]) -> set[int]:
    """Put each line's sections in series, with their shunts. Gives the ids of those records."""
    lines: defaultdict[tuple[int, int, str], dict[int, Record]] = defaultdict(dict)
    for record, row in zip(network.tables["branches"], rows, strict=True):
        if row(40) == 1:
            raise InputError(f"Line {row.line}: a branch is in ohms. Save the case in per unit.")
        sections = lines[record["from"], record["to"], row.label(6)]
        if sections.setdefault(row.whole(7), record) is not record:
            raise InputError(f"Line {row.line}: this section of this circuit is listed twice.")
        half = record["b"] / 2
        record["charging"] = {"g_fr": 0.0, "b_fr": half, "g_to": 0.0, "b_to": half}
        record["mended"] = {"circuit": row.label(6), "name": row.label(8)}
        if row(0) == 2:  # bypassed
            record["r"] = record["x"] = 0.0
    moved = set()
    for shunt, row in shunts:
        own, far, circuit = shunt["bus"], row.whole(4), row.label(7)
        for key, end in ((own, far, circuit), "fr"), ((far, own, circuit), "to"):
            if key in lines and id(shunt) not in moved:
                moved.add(id(shunt))
                nearest = (min if end == "fr" else max)(lines[key])
                section = lines[key].get(row.whole(8), lines[key][nearest])
                for part in "gb" * shunt["in_service"]:
                    section["charging"][f"{part}_{end}"] += shunt[part] / network.tables["base_mva"]
    for (start, stop, circuit), sections in lines.items():
        ordered = [sections[k] for k in sorted(sections)]
        on = all(section["in_service"] for section in ordered)
        for k, (one, following) in enumerate(pairwise(ordered), 1):
            joint = network.add_bus(f"{start}-{stop}:{circuit} joint {k}", like=start)
            one["to"] = following["from"] = joint
            one["in_service"] = following["in_service"] = on
    return moved


def _add_transformer(network: Network, row: Row) -> None:
    buses = [row.whole(0), row.whole(3)] + [int(row(9))] * (row(9) > 0)
    name = f"{'-'.join(map(str, buses))}:{row.label(6)}"
    if row(65) == 1:
        raise InputError(f"Line {row.line}: {name} is in ohms. Save the case in per unit.")
    off = {0: (0, 1, 2), 2: (1,), 3: (2,), 4: (0,)}.get(int(row(0)), ())
    fixed = 1.0, row(39, 1.0), row(40, 1.0)
    windings = [
        winding(network, bus, row(21 + k), k not in off, fixed[k]) for k, bus in enumerate(buses)
    ]
    base = row(14) or network.tables["base_mva"]
    ps, pt, ts = (
        complex(row(at), row(at + 1)) * BASE_MVA / (mva or base)
        for at, mva in ((15, base), (17, row(66)), (19, row(67)))
    )
    legs = (
        [ps, 0j]
        if len(buses) == 2
        else [(ps + pt - ts) / 2, (ps + ts - pt) / 2, (pt + ts - ps) / 2]
    )
    for k, (end, impedance) in enumerate(zip(windings, legs, strict=True)):
        first = (27, 70, 73)[k]
        vars(end).update(ratings(row(first), row(first + 1), row(first + 2)))
        end.impedance_pu, end.shift_deg = impedance, row(67 + k) if k else 0.0
    windings[0].outer_pu = complex(row(25), row(26)) * base / BASE_MVA / windings[0].ratio ** 2

    control, kind = None, int(row(1))
    if kind in _TAP_TYPES:
        bus = _regulated(row, 2, buses[1], network.buses) if kind == 2 else buses[0]
        control = Tap(regulated_bus=bus, regulates=_TAP_TYPES[kind], low=row(35), high=row(34))
    elif kind not in (0, 1, 11) and row(0):
        network.case.approximate("other_controls", f"the type {kind} control of {name}")
    if row(5) > 0 and row(0):
        network.case.approximate("other_controls", f"the impedance correction of {name}")
    tap = VariableTap(
        ratio=row(37) or 1.0,
        fixed=row(38) or 1.0,
        shift_deg=row(24),
        ends=(row(33), row(32)),
        size=row(36),
        control=control,
    )
    windings[0].changers.append(tap.changer())
    own_name = row.label(7) or (name if len(buses) == 3 else "")
    add_element(network, windings, own_name, row.label(6))
