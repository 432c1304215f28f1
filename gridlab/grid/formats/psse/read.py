"""Reading PSS/E cases: raw files of revisions 29 to 36, and rawx files."""

from collections.abc import Iterator
from pathlib import Path

from gridlab.errors import listing
from gridlab.grid.case import Bus, Case, Load
from gridlab.grid.formats.psse import labels as labelled
from gridlab.grid.formats.psse.branches import add_branches
from gridlab.grid.formats.psse.control import Control
from gridlab.grid.formats.psse.dc import add_dc_lines
from gridlab.grid.formats.psse.rawx import read_rawx
from gridlab.grid.formats.psse.records import Raw, Record, read_records
from gridlab.grid.formats.psse.shunts import add_facts, add_shunts
from gridlab.grid.formats.psse.stored import Device, settle_by_stored_state
from gridlab.grid.formats.psse.substations import apply_switches
from gridlab.grid.formats.psse.units import add_units
from gridlab.grid.text_file import case_text

READS = {".raw": "PSS/E", ".rawx": "PSS/E"}


def read(path: Path) -> Case:
    """The case, with its controls at the positions that the file gives."""
    raw = (read_rawx if path.suffix.lower() == ".rawx" else read_records)(case_text(path))
    labels = labelled.read_labels(raw)
    case = Case(
        name=path.stem, frequency_hz=raw.header["BASFRQ"] or 60.0, notes=apply_switches(raw)
    )
    case.buses = [_bus(record) for record in raw["BUS"]]
    stations = {node["I"]: station for station in raw["SUBSTATION"] for node in station["nodes"]}
    for bus in case.buses:
        if station := stations.get(bus.number):
            bus.place(station["LONG"], station["LATI"])
    case.choose_references = True  # some programs write no swing bus, or one for several islands
    case.area_names = {str(r["I"]): r["NAME"] for r in raw["AREA"] if r["NAME"]}
    case.zone_names = {str(r["I"]): r["NAME"] for r in raw["ZONE"] if r["NAME"]}
    case.links += labelled.take_links(raw, labels)
    control = Control(raw)
    _add_loads(case, raw, control, trust_scale=bool(labels["bus"]))
    add_units(case, raw, control, labels)
    add_branches(case, raw, labelled.star_numbers(labels))
    devices = [*add_dc_lines(case, raw, control), *add_facts(case, raw, control), *_others(raw)]
    add_shunts(case, raw, control)
    if control.strays:
        case.notes.append(
            f"Controls hold their own bus at {listing(control.strays)}. As in PSS/E, only a bus of "
            "type 1 or 2 is regulated from another, and never from a swing bus."
        )
    settle_by_stored_state(case, devices, {bus["I"] for bus in raw["BUS"] if bus["IDE"] == 1})
    labelled.label_names(case, labels)
    return case


def _bus(record: Record) -> Bus:
    return Bus(
        number=record["I"],
        name=record["NAME"],
        area=str(record["AREA"]),
        zone=str(record["ZONE"]),
        base_kv=record["BASKV"],
        in_service=record["IDE"] != 4,
        is_reference=record["IDE"] == 3,
        shunt_mw=record["GL"],
        shunt_mvar=record["BL"],
        vm_pu=record["VM"] if record["VM"] > 0 else 1.0,
        va_deg=record["VA"],
    )


def _add_loads(case: Case, raw: Raw, control: Control, *, trust_scale: bool) -> None:
    """Distributed generation is a negative load that does not scale."""
    drawing, generation, elsewhere = [], [], []
    for record in raw["LOAD"]:
        load = Load(
            bus=record["I"],
            load_id=record["ID"],
            in_service=record["STAT"] != 0,
            scales=record["SCALE"] != 0,
            power_mva=complex(record["PL"], record["QL"]),
            current_mva=complex(record["IP"], record["IQ"]),
            impedance_mva=complex(record["YP"], -record["YQ"]),  # YQ is negative if inductive
        )
        case.loads.append(load)
        if load.in_service and (load.power_mva or load.current_mva or load.impedance_mva):
            drawing.append(load)
            bus = control.buses[load.bus]
            if any(record[group] not in (0, bus[group]) for group in ("AREA", "ZONE")):
                elsewhere.append(load.bus)
        if made := complex(record["DGENP"], record["DGENQ"]):
            is_on = load.in_service and record["DGENF"] != 0
            generation.append(
                Load(bus=load.bus, load_id="DG", in_service=is_on, scales=False, power_mva=-made)
            )
    fixed = [load for load in drawing if not load.scales]
    if fixed and len(fixed) == len(drawing) and not trust_scale:
        case.notes.append("Every load has SCALE = 0, which tells none apart, so all of them scale.")
        for load in case.loads:
            load.scales = True
    elif fixed:
        fixed_mw = sum((x.power_mva + x.current_mva + x.impedance_mva).real for x in fixed)
        case.notes.append(
            f"Load with SCALE = 0 ({fixed_mw:,.1f} MW) at bus {listing(x.bus for x in fixed)} "
            "follows no load series, and does not grow in the load margin."
        )
    case.loads += generation
    if generating := [load.bus for load in generation if load.in_service]:
        case.notes.append(
            f"Load is net of distributed generation, which does not scale, at bus "
            f"{listing(generating)}."
        )
    if elsewhere:
        case.notes.append(
            "Load counts in its bus's area and zone, though its record names another, at bus "
            f"{listing(elsewhere)}."
        )


def _others(raw: Raw) -> Iterator[Device]:
    for r in raw["INDUCTION MACHINE"]:
        if r["STAT"]:
            name = f"induction machine {r['ID']} at bus {r['I']}"
            yield Device("other_devices", name, {r["I"]: -r["PSET"]})
    for r in raw["GNE"]:
        ends = dict.fromkeys([r["I"], r["J"]][: r["NTERM"]], 0j)
        yield Device("other_devices", f"GNE {r['NAME']}", ends)
