"""A case from the records that powerio parses."""

import io
import json
import re
from math import inf, isnan
from typing import Any

import powerio

from gridlab.errors import InputError
from gridlab.grid import costs
from gridlab.grid.case import Branch, Bus, Case, Unit, ratings
from gridlab.grid.model import BASE_MVA

Record = dict[str, Any]  # a number that is not finite comes as text, hence float() throughout


def parse(source: str | bytes, file_format: str) -> tuple[Record, list[powerio.Diagnostic]]:
    """The network in powerio's interchange form, and what its reader remarked on."""
    try:
        stream = io.StringIO(source) if isinstance(source, str) else io.BytesIO(source)
        module = powerio.parse(stream, format=file_format)
        network = json.loads(powerio.serialize(module).text or "")["value"]["data"]
    except powerio.PowerIOError as error:
        raise InputError(re.sub(r"^[A-Z_.]+: ", "", str(error))) from None
    if not 0 < float(network["base_mva"]) < inf:
        raise InputError(f"The base MVA must be positive, not {network['base_mva']}.")
    return network, list(module.diagnostics)


def common_case(network: Record, name: str) -> Case:
    """Buses with their loads and shunts, two-winding branches and units, in the file's order."""
    buses = {record["id"]: bus_of(record) for record in network["buses"]}
    for load in network["loads"]:
        # A MATPOWER load has no status of its own, and one on a dead bus must be reported.
        if load["in_service"] or network["source_format"] == "matpower":
            buses[load["bus"]].add_load(complex(float(load["p"]), float(load["q"])))
    for shunt in network["shunts"]:
        if shunt["in_service"]:
            buses[shunt["bus"]].shunt_mw += float(shunt["g"])
            buses[shunt["bus"]].shunt_mvar += float(shunt["b"])
    controlled = {bus["id"] for bus in network["buses"] if bus["kind"] in ("PV", "REF")}
    rebase = BASE_MVA / network["base_mva"]
    return Case(
        name=name,
        frequency_hz=network["base_frequency"],
        buses=list(buses.values()),
        branches=[branch_of(record, rebase) for record in network["branches"]],
        units=[unit_of(record, record["bus"] in controlled) for record in network["generators"]],
    )


def bus_of(record: Record) -> Bus:
    """Without its loads and shunts."""
    location = record.get("location") or {}
    bus = Bus(
        number=record["id"],
        name=record["name"] or "",
        area=str(record["area"]),
        zone=str(record["zone"]),
        base_kv=float(record["base_kv"]),
        in_service=record["kind"] != "ISOLATED",
        is_reference=record["kind"] == "REF",
        vm_pu=float(record["vm"]),
        va_deg=float(record["va"]),
    )
    bus.place(location.get("x"), location.get("y"))
    return bus


def branch_of(record: Record, rebase: float) -> Branch:
    """`rebase` is `BASE_MVA` over the file's base."""
    from_shunt = to_shunt = complex(0, float(record["b"]) / 2)
    if ends := record["charging"]:
        from_shunt = complex(float(ends["g_fr"]), float(ends["b_fr"]))
        to_shunt = complex(float(ends["g_to"]), float(ends["b_to"]))
    return Branch(
        name=record.get("name") or "",
        from_bus=record["from"],
        to_bus=record["to"],
        in_service=record["in_service"],
        impedance_pu=complex(float(record["r"]), float(record["x"])) * rebase,
        from_shunt_pu=from_shunt / rebase,
        to_shunt_pu=to_shunt / rebase,
        tap_ratio=float(record["tap"]) or 1.0,
        shift_deg=float(record["shift"]),
        **ratings(*(float(record[f"rate_{letter}"]) for letter in "abc")),
    )


def unit_of(record: Record, regulates: bool) -> Unit:
    """With what every format says of one."""
    unit = Unit(
        bus=record["bus"],
        online=record["in_service"],
        regulates=regulates,
        vm_setpoint_pu=float(record["vg"]),
        p_mw=float(record["pg"]),
        q_mvar=float(record["qg"]),
        p_min_mw=float(record["pmin"]),
        p_max_mw=float(record["pmax"]),
        q_min_mvar=float(record["qmin"]),
        q_max_mvar=float(record["qmax"]),
        base_mva=float(record["mbase"]) or BASE_MVA,
    )
    if record["cost"]:
        _set_cost(unit, record["cost"])
    return unit


def _set_cost(unit: Unit, cost: Record) -> None:
    """From a row of MATPOWER's gencost."""
    terms = [float(term) for term in cost["coeffs"]]
    if cost["model"] == 2:  # a polynomial, highest power first
        p_mw = costs.full_output_mw(unit.p_max_mw)
        curve = costs.polynomial_curve(terms[::-1], unit.p_min_mw, unit.p_max_mw)
        unit.cost_per_mwh = costs.polynomial_at(terms[::-1], p_mw) / p_mw
    else:
        curve = costs.curve_through(zip(terms[::2], terms[1::2], strict=False))
        unit.cost_per_mwh = costs.average_cost(curve, unit.p_max_mw)
    unit.cost_p_mw, unit.cost_per_h = curve
    if not isnan(start_cost := float(cost["startup"])):
        unit.start_cost = start_cost
