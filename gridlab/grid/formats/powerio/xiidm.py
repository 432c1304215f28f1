"""PowSyBl's XIIDM, versions 1.0 to 1.18.

powerio stops at 1.17 and skips the extensions. It also leaves out the impedance of boundary lines,
and the branches that are open at one end, so all branches are made from the file's own values.
"""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from gridlab.errors import InputError
from gridlab.grid.case import Case, Load
from gridlab.grid.formats.powerio.finish import finish
from gridlab.grid.formats.powerio.network import Network, uid
from gridlab.grid.formats.powerio.windings import Winding, add_elements, rated
from gridlab.grid.formats.powerio.xml_files import file_bytes, local, number, root_of
from gridlab.grid.model import UnitKind

READS = {".xiidm": "XIIDM"}

# What 1.17 calls the flag, the voltage and the Mvar that 1.18 keeps in or beside voltageRegulation.
_REGULATION = {
    "generator": ("voltageRegulatorOn", "targetV", "targetQ"),
    "shuntCompensator": ("voltageRegulatorOn", "targetV", ""),
    "vscConverterStation": ("voltageRegulatorOn", "voltageSetpoint", "reactivePowerSetpoint"),
    "staticVarCompensator": ("regulating", "voltageSetpoint", "reactivePowerSetpoint"),
    **{f"ratioTapChanger{leg}": ("regulating", "regulationValue", "") for leg in ("", 1, 2, 3)},
}
# Extensions that are not modelled: what each is, and the attribute that can switch it off.
_CONTROLS = {
    "hvdcAngleDroopActivePowerControl": ("the AC emulation of", "enabled"),
    "generatorRemoteReactivePowerControl": ("the remote Mvar control of", "enabled"),
    "voltagePerReactivePowerControl": ("the slope of", "slope"),
    "standbyAutomaton": ("the standby automaton of", ""),
    "secondaryVoltageControl": ("the secondary voltage control of", ""),
    "voltageRegulation": ("the voltage control of", "voltageRegulatorOn"),
}
_DC_CONVERTERS = ("voltageSourceConverter", "lineCommutatedConverter")
_DC_PARTS = ("dcNode", "dcGround", "dcLine", "dcSwitch")


def read(path: Path) -> Case:
    """A XIIDM file's case."""
    return case_of(root_of(file_bytes(path)), path.stem)


def case_of(root: Element, name: str) -> Case:
    """That of a file's root element."""
    if "/schema/iidm/" not in root.tag:
        raise InputError(f"This is no XIIDM file: it begins with <{local(root.tag)}>.")
    namespace, found = root.tag[1:].partition("}")[0], Case(name=name)
    extensions: defaultdict[str, dict[str, Element]] = defaultdict(dict)
    for element in root.iter():
        element.tag = local(element.tag)
    for parent in list(root.iter("network")):
        for extension in parent.findall("extension"):
            for child in extension:
                extensions[child.tag][extension.get("id", "")] = child
        parent[:] = [child for child in parent if child.tag not in ("extension", *_DC_PARTS)]
        parent.set("sourceFormat", "XIIDM")
    batteries = _batteries_as_generators(root)
    converters = _converters_as_loads(root, found)
    fictitious = _take_fictitious_loads(root)
    _sections_as_increments(root)
    if namespace.endswith("/1_18"):
        _as_version_17(root, found)
    root.set("xmlns", namespace.replace("/1_18", "/1_17"))

    network = Network(tostring(root, encoding="unicode"), "xiidm", name)
    network.case.unmodelled, network.case.frequency_hz = found.unmodelled, 50.0
    _place_buses(network, extensions["substationPosition"])
    for node, mva in fictitious:
        if node in network.bus_of_node:
            network.case.loads.append(Load(bus=network.bus_of_node[node], power_mva=mva))
    for load in network.tables["loads"]:
        load["mended"] = {"scales": load["uid"] not in converters}
    for unit in network.tables["generators"]:
        unit["mended"] = {"kind": UnitKind.STORAGE} if unit["uid"] in batteries else {}
    _apply_extensions(network, extensions)
    _add_branches(network, root)
    return finish(network, numbered=False)


def _batteries_as_generators(root: Element) -> set[str]:
    batteries = list(root.iter("battery"))
    for battery in batteries:
        battery.tag = "generator"
        for old, new in ("p0", "targetP"), ("q0", "targetQ"):
            if old in battery.attrib:
                battery.set(new, battery.attrib.pop(old))
        battery.attrib |= {"energySource": "OTHER", "voltageRegulatorOn": "false"}
    return {battery.get("id", "") for battery in batteries}


def _converters_as_loads(root: Element, case: Case) -> set[str]:
    """Those of the detailed DC model, at their solved power or else their set-point."""
    converters = [element for tag in _DC_CONVERTERS for element in root.iter(tag)]
    for converter in converters:
        old = converter.attrib
        case.approximate("dc_grids", old.get("name", old.get("id", "")))
        p_mw = number(old, "p1", number(old, "targetP", 0.0)) + number(old, "p2", 0.0)
        q_mvar = number(old, "q1", 0.0) + number(old, "q2", 0.0)
        place = {
            key: old[f"{key}1"] for key in ("bus", "connectableBus", "node") if f"{key}1" in old
        }
        converter.tag, converter[:] = "load", []
        converter.attrib = place | {"id": old.get("id", ""), "loadType": "UNDEFINED"}
        converter.attrib |= {"p0": str(p_mw), "q0": str(q_mvar)}
    return {converter.attrib["id"] for converter in converters}


def _take_fictitious_loads(root: Element) -> list[tuple[str, complex]]:
    """What a state estimator has put on nodes to balance them."""
    found = []
    for level in root.iter("voltageLevel"):
        for node in (*level.iter("bus"), *level.iter("inj")):
            mva = complex(*(number(node.attrib, f"fictitious{part}0", 0.0) for part in "PQ"))
            if mva:
                found.append((node.get("id") or f"{level.get('id')}/{node.get('node')}", mva))
    return found


def _sections_as_increments(root: Element) -> None:
    """The file gives a shunt's whole admittance at each section, and powerio adds them up."""
    for model in root.iter("shuntNonLinearModel"):
        sections = model.findall("section")
        for part in "gb":
            totals = [0.0, *(number(section.attrib, part, 0.0) for section in sections)]
            for section, (before, after) in zip(sections, pairwise(totals), strict=True):
                section.set(part, str(after - before))


def _as_version_17(root: Element, case: Case) -> None:
    for element in list(root.iter()):
        element[:] = [child for child in element if child.get("detectionKind") != "LOW"]
        element.attrib.pop("detectionKind", None)
        if element.tag not in _REGULATION:
            continue
        (flag, voltage, reactive), own = _REGULATION[element.tag], element.attrib
        values = {voltage: own.pop("localTargetV", None), reactive: own.pop("localTargetQ", None)}
        regulation = element.find("voltageRegulation")
        stated = {} if regulation is None else regulation.attrib
        mode, on = stated.get("mode", "VOLTAGE"), stated.get("regulating") == "true"
        terminal = element.find("voltageRegulation/terminalRef")
        is_tap = element.tag.startswith("ratioTapChanger")
        if is_tap:
            own["regulationMode"] = mode
        elif mode == "REACTIVE_POWER":
            if on and terminal is not None and terminal.get("id") != own.get("id"):
                case.approximate("other_controls", f"the remote Mvar control of {own.get('id')}")
            on, terminal = on and element.tag == "staticVarCompensator", None
        elif on and mode != "VOLTAGE":
            case.approximate("other_controls", f"the slope of {own.get('id')}")
        if element.tag == "staticVarCompensator":
            own["regulationMode"] = mode if mode == "REACTIVE_POWER" else "VOLTAGE"
        if "targetValue" in stated and (is_tap or mode != "REACTIVE_POWER"):
            values[voltage] = stated["targetValue"]
        values |= {flag: str(on).lower(), "targetDeadband": stated.get("targetDeadband")}
        own |= {key: value for key, value in values.items() if key and value is not None}
        if regulation is not None:
            element.remove(regulation)
        if terminal is not None:
            SubElement(element, "terminalRef" if is_tap else "regulatingTerminal", terminal.attrib)


def _place_buses(network: Network, positions: dict[str, Element]) -> None:
    """A bus's zone is its country, and so is its area unless the file has control areas."""
    countries = {uid(s["component"]): s.get("country") for s in network.detail["substations"]}
    areas = {str(area["number"]): area["name"] or area["uid"] for area in network.tables["areas"]}
    for level in network.detail["voltage_levels"]:
        station = uid(level["substation"]) if level.get("substation") else ""
        country = countries.get(station)
        point = positions[station].find("coordinate") if station in positions else None
        for bus in map(network.buses.__getitem__, level.get("buses", ())):
            bus.name, bus.zone, bus.is_reference = network.name(bus.name), country or "1", False
            bus.area = areas.get(bus.area, bus.zone)
            if point is not None:
                bus.place(point.get("longitude"), point.get("latitude"))


def _apply_extensions(network: Network, extensions: dict[str, dict[str, Element]]) -> None:
    for tag, (what, switch) in _CONTROLS.items():
        for owner, extension in extensions[tag].items():
            if extension.get(switch) not in ("false", "0", "0.0"):
                network.case.approximate("other_controls", f"{what} {network.name(owner)}")
    for unit in network.tables["generators"]:
        if (keys := extensions["coordinatedReactiveControl"].get(unit["uid"])) is not None:
            unit["q_key"] = number(keys.attrib, "qPercent", 0.0)
        control = extensions["activePowerControl"].get(unit["uid"])
        if control is not None and control.get("participate") == "false":
            unit["mended"]["dispatchable"] = False
    slacks = list(extensions["slackTerminal"].values())
    for listed in extensions["referencePriorities"].values():
        slacks += [one for one in listed if one.get("priority") == "1"]
    for slack in slacks:
        side = {"TWO": 2, "THREE": 3}.get(slack.get("side", ""), 1)
        if terminal := network.terminals.get((slack.get("id", ""), side)):
            network.buses[terminal.bus].is_reference = True


def _add_branches(network: Network, root: Element) -> None:
    def pair(element: Element, real: str, imaginary: str) -> complex:
        return complex(number(element.attrib, real, 0.0), number(element.attrib, imaginary, 0.0))

    elements: dict[str, list[Winding]] = {}
    for line in root.iter("line"):
        own = line.attrib["id"]
        line_kv = network.kv(network.terminal(own).bus)
        elements[own] = [
            rated(network, own, 1, line_kv, pair(line, "r", "x"), pair(line, "g1", "b1")),
            rated(network, own, 2, line_kv, 0j, pair(line, "g2", "b2")),
        ]
    for tag, sides in ("twoWindingsTransformer", (1, 2)), ("threeWindingsTransformer", (1, 2, 3)):
        for element in root.iter(tag):
            own, kv = element.attrib["id"], {k: number(element.attrib, f"ratedU{k}") for k in sides}
            inner_kv = kv[2] if len(sides) == 2 else number(element.attrib, "ratedU0", kv[1])
            if min(inner_kv, *kv.values()) <= 0:
                raise InputError(f"A rated voltage of {network.name(own)} is not positive.")
            elements[own] = []
            for k in sides:
                leg, scale = "" if (k, len(sides)) == (1, 2) else k, (kv[k] / inner_kv) ** 2
                ohms, siemens = (pair(element, f"{a}{leg}", f"{b}{leg}") for a, b in ("rx", "gb"))
                elements[own].append(rated(network, own, k, kv[k], ohms * scale, siemens / scale))
    for changer in network.detail["tap_changers"]:
        for step in changer["steps"]:  # these multiply the voltage, where a winding's turns divide
            step["rho"] = step["rho"] and 1 / step["rho"]
            step["alpha_degrees"] *= -1
    elements |= _boundary_lines(network)
    network.tables["branches"] = []
    add_elements(network, elements)


def _boundary_lines(network: Network) -> dict[str, list[Winding]]:
    """Each ends at a bus on the border. That has its load and unit, unless a tie line pairs it."""
    tie_of = {
        uid(tie[half]): uid(tie["component"])
        for tie in network.detail["tie_lines"]
        for half in ("boundary_line1", "boundary_line2")
    }
    border: dict[str, int] = {}
    elements = {}
    for line in network.detail["boundary_lines"]:
        own = uid(line["component"])
        bus, place = network.terminal(own).bus, tie_of.get(own, own)
        if place not in border:
            border[place] = network.add_bus(line.get("pairing_key") or network.name(place), bus)
        ohms = complex(line["resistance_ohm"], line["reactance_ohm"])
        siemens = complex(line["conductance_siemens"], line["susceptance_siemens"])
        near = rated(network, own, 1, network.kv(border[place]), ohms, siemens)
        elements[own] = [near, Winding(border[place])]
    for record in network.tables["loads"] + network.tables["generators"]:
        if record["uid"] in border:
            record["bus"] = border[record["uid"]]
            record["mended"] = {"scales": False} if "p" in record else {"kind": UnitKind.EXTERNAL}
    return elements
