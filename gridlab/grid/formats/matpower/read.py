"""Reading MATPOWER case files."""

from cmath import isclose
from pathlib import Path

from gridlab.errors import InputError
from gridlab.grid.case import Bus, Case, Link
from gridlab.grid.formats.exchange import MACHINE_COLUMNS, label_unit, set_machine
from gridlab.grid.formats.matpower import equipment
from gridlab.grid.formats.matpower.arithmetic import Rows
from gridlab.grid.formats.matpower.checks import TABLES, check_case
from gridlab.grid.formats.matpower.matlab import scan, unquoted
from gridlab.grid.formats.parsed import common_case, parse
from gridlab.grid.kinds import kind_from
from gridlab.grid.model import UnitKind
from gridlab.grid.text_file import case_text

READS = {".m": "MATPOWER"}

_BRANCH_COLUMNS_WITHOUT_ANGLE_LIMITS = 11
_GEN_STATUS_COLUMN = 7
_ZONE_COLUMN = 10
_MACHINE_BASE_COLUMN = 6
_GENFUEL: dict[str, str] = {
    UnitKind.THERMAL: "unknown",
    UnitKind.EXTERNAL: "other",
    UnitKind.ROOFTOP: "solar",
    UnitKind.CSP: "solar",
    UnitKind.STORAGE: "ess",
    UnitKind.CONDENSER: "syncgen",
}


def genfuel(kind: str) -> str:
    """MATPOWER's word for the fuel of a kind of unit."""
    return _GENFUEL.get(kind, kind)


def read(path: Path) -> Case:
    """The case that the file's tables describe."""
    file = scan(case_text(path))
    check_case(file)
    fields = file.fields
    network, _ = parse(_numeric_tables(fields), "matpower")
    case = common_case(network, path.stem)
    for statement in file.statements:
        case.approximate("matlab_statements", statement)
    case.choose_references = not any(bus.is_reference for bus in case.buses)
    _label(case, fields)
    for bus, row in zip(case.buses, fields["bus"], strict=True):
        bus.zone = f"{float(row[_ZONE_COLUMN]):.0f}"
    case.area_names = _relabel(case, fields, "area")
    case.zone_names = _relabel(case, fields, "zone")

    gens = _numbers(fields, "gen")
    for unit, gen in zip(case.units, gens, strict=True):
        unit.base_mva = gen[_MACHINE_BASE_COLUMN] or float(network["base_mva"])
        if unit.p_min_mw < unit.p_max_mw == 0:  # a dispatchable load, which is never shed
            unit.dispatchable = False
    if machines := _numbers(fields, "gridlab_machine", columns=len(MACHINE_COLUMNS)):
        if len(machines) != len(gens):
            raise InputError("mpc.gridlab_machine must have a row for each row of mpc.gen.")
        for unit, values in zip(case.units, machines, strict=True):
            set_machine(unit, values)
    for (frequency_hz,) in _numbers(fields, "frequency_hz", columns=1):
        case.frequency_hz = frequency_hz
    equipment.add_curves(case, gens)
    equipment.add_ramps(case, gens)
    equipment.add_dc_lines(case, _numbers(fields, "dcline"))
    equipment.add_switches(case, _numbers(fields, "switch"))
    equipment.add_storage(case, _numbers(fields, "storage"))
    _separate_exported_links(case, fields)
    _mark_exported_stars(case, fields)
    return case


def _numeric_tables(fields: dict[str, Rows]) -> str:
    tables = {name: fields.get(name, []) for name in TABLES}
    at = _GEN_STATUS_COLUMN  # any positive status is on, where powerio wants 1
    tables["gen"] = [[*r[:at], str(int(float(r[at]) > 0)), *r[at + 1 :]] for r in fields["gen"]]
    if len(fields["branch"][0]) == _BRANCH_COLUMNS_WITHOUT_ANGLE_LIMITS:
        tables["branch"] = [[*row, "-360", "360"] for row in fields["branch"]]
    lines = [f"mpc.baseMVA = {fields['baseMVA'][0][0]};"]
    for name, rows in tables.items():
        if rows:
            lines += [f"mpc.{name} = [", *(" ".join(row) + ";" for row in rows), "];"]
    return "\n".join(lines)


def _entries(fields: dict[str, Rows], field: str, count: int) -> Rows:
    """A row of text for each element; empty rows if the file has no such field."""
    rows = fields.get(field) or [[] for _ in range(count)]
    if len(rows) == 1 and len(rows[0]) == count > 1:
        rows = [[entry] for entry in rows[0]]
    if len(rows) != count:
        raise InputError(f"mpc.{field} has {len(rows)} rows, but its table has {count}.")
    return [[unquoted(entry) for entry in row] for row in rows]


def _numbers(fields: dict[str, Rows], field: str, *, columns: int = 0) -> list[list[float]]:
    rows = fields.get(field, [])
    columns = columns or len(rows and rows[0])
    if any(len(row) != columns or entry != unquoted(entry) for row in rows for entry in row):
        raise InputError(f"mpc.{field} must hold {columns} numbers a row.")
    return [[float(entry) for entry in row] for row in rows]


def _label(case: Case, fields: dict[str, Rows]) -> None:
    for records, field, attribute in (
        (case.buses, "bus_name", "name"),
        (case.branches, "branch_name", "name"),
        (case.branches, "branch_circuit", "circuit"),
        (case.units, "gen_name", "name"),
        (case.units, "gen_id", "machine_id"),
    ):
        for record, row in zip(records, _entries(fields, field, len(records)), strict=True):
            if row:
                setattr(record, attribute, row[0])

    names, types, fuels, labels = (
        _entries(fields, field, len(case.units))
        for field in ("gen_name", "gentype", "genfuel", "gridlab_gen")
    )
    for unit, name, type_, fuel, label in zip(case.units, names, types, fuels, labels, strict=True):
        stated = [*name[1:], *type_, *fuel]
        if label:
            label_unit(unit, label[0])
        if not label or (stated and kind_from(*stated) != kind_from(genfuel(str(unit.kind)))):
            unit.kind, unit.dispatchable = kind_from(*stated, name=unit.name), None


def _relabel(case: Case, fields: dict[str, Rows], group: str) -> dict[str, str]:
    """An exported file says what each area or zone number stands for, and gives these names."""
    rows = [[unquoted(entry) for entry in row] for row in fields.get(f"gridlab_{group}", [])]
    if any(len(row) != 3 for row in rows):
        raise InputError(f"Each row of mpc.gridlab_{group} must hold a number, a label and a name.")
    labels = {number: label for number, label, _ in rows}
    for bus in case.buses if labels else ():
        setattr(bus, group, labels.get(getattr(bus, group), getattr(bus, group)))
    return {label: name for _, label, name in rows if name}


def _mark_exported_stars(case: Case, fields: dict[str, Rows]) -> None:
    stars, numbers = _numbers(fields, "gridlab_star", columns=1), {bus.number for bus in case.buses}
    names = _entries(fields, "gridlab_star_name", len(stars))
    for (star,), name in zip(stars, names, strict=True):
        if star in numbers:
            case.three_winding.append(("".join(name), int(star)))


def _separate_exported_links(case: Case, fields: dict[str, Rows]) -> None:
    """An exported file counts DC links among its bus loads, and lists their part.

    Once the load at a terminal is edited, that part is no longer known, and mpc.bus holds as it is.
    """
    buses: dict[float, Bus] = {bus.number: bus for bus in case.buses if bus.in_service}
    edited = {
        number
        for number, p_mw, q_mvar in _numbers(fields, "gridlab_link_load", columns=3)
        if (bus := buses.get(number))
        and not isclose(complex(bus.load_mw, bus.load_mvar), complex(p_mw, q_mvar), abs_tol=1e-6)
    }
    rows = _numbers(fields, "gridlab_link", columns=6)
    for row, name in zip(rows, _entries(fields, "gridlab_link_name", len(rows)), strict=True):
        if any(end in edited or end not in buses for end in row[:2]):
            case.notes.append(
                f"A terminal of the link {''.join(name)} was edited after the export. What mpc.bus "
                f"gives at buses {row[0]:.0f} and {row[1]:.0f} counts as load, and grows with it."
            )
            continue
        start, end = buses[row[0]], buses[row[1]]
        drawn = complex(row[2], row[3]), complex(row[4], row[5])
        start.add_load(-drawn[0])
        end.add_load(-drawn[1])
        case.links.append(Link(start.number, end.number, -drawn[0], -drawn[1], "".join(name)))
