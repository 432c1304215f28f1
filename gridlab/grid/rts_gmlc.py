"""The RTS-GMLC test system (DOE/NREL/ALLIANCE), from the SourceData folder that it publishes."""

import csv
from collections.abc import Callable
from itertools import accumulate, pairwise, takewhile
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from gridlab.errors import InputError, found_in
from gridlab.grid.assemble import assemble
from gridlab.grid.case import Branch, Bus, Case, Link, Unit, ratings
from gridlab.grid.kinds import kind_from
from gridlab.grid.model import Grid, UnitKind

Record = TypeVar("Record")

# gen.csv has no status column. The published power flow cases have these offline, with no output.
_OFFLINE = (UnitKind.WIND, UnitKind.SOLAR, UnitKind.ROOFTOP, UnitKind.CSP, UnitKind.STORAGE)


class Row(dict[str, str]):
    """A line's cells, by column name in any letter case."""

    def __missing__(self, column: str) -> str:
        if column.lower() not in self:
            raise KeyError(column)
        return self[column.lower()]

    def choice(self, column: str, *choices: str) -> str:
        """The one of these words that the cell holds, in any letter case."""
        for choice in choices:
            if self[column].lower() == choice.lower():
                return choice
        raise ValueError(f"{column} must be {' or '.join(choices)}, not {self[column]!r}")


def source_folder(folder: Path) -> Path:
    """SourceData, given itself, RTS_Data or the root of the repository."""
    for candidate in (folder / "RTS_Data" / "SourceData", folder / "SourceData", folder):
        if (candidate / "bus.csv").is_file():
            return candidate
    raise InputError(
        f"{folder} does not hold RTS-GMLC: there is no RTS_Data/SourceData/bus.csv in it."
    )


def read_rts_gmlc(folder: Path) -> Grid:
    """The grid with its peak-load base case."""
    source = source_folder(Path(folder))
    buses = _records(source / "bus.csv", _bus)
    types = _records(source / "bus.csv", _bus_type)
    pv_buses = {bus.number for bus, type_ in zip(buses, types, strict=True) if type_ != "PQ"}
    stores = source / "storage.csv"
    storage_mwh = dict(_records(stores, _storage_mwh)) if stores.is_file() else {}
    case = Case(
        name="RTS-GMLC",
        buses=buses,
        branches=_records(source / "branch.csv", _branch),
        units=_records(source / "gen.csv", lambda row: _unit(row, pv_buses, storage_mwh)),
        links=_records(source / "dc_branch.csv", _link),
        notes=[
            "Voltage set-points are those of bus.csv, since gen.csv gives units on one bus "
            "different ones.",
            "Emergency ratings are the long-term (LTE) ones.",
            "The DC link is a fixed, lossless transfer of its MW Load in dc_branch.csv.",
        ],
    )
    with found_in(source):
        return assemble(case)


def _records(path: Path, read: Callable[[Row], Record]) -> list[Record]:
    if not path.is_file():
        raise InputError(f"{path}: There is no such file.")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(file, skipinitialspace=True)
        try:
            header = [column.strip().lower() for column in next(lines, [])]
            return [read(_row(header, cells)) for cells in lines if "".join(cells).strip()]
        except KeyError as error:
            raise InputError(
                f"{path}, line {lines.line_num}: There is no column {error}. The file must be as "
                "RTS-GMLC publishes it, with commas between columns and the header on line 1."
            ) from None
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {lines.line_num}: {error}.") from None


def _row(header: list[str], cells: list[str]) -> Row:
    if "".join(cells[len(header) :]).strip():
        raise ValueError(f"The line has {len(cells)} cells, and the header {len(header)}")
    return Row(zip(header, map(str.strip, cells), strict=False))


def _bus_type(row: Row) -> str:
    return row.choice("Bus Type", "PQ", "PV", "Ref")


def _bus(row: Row) -> Bus:
    bus = Bus(
        number=int(row["Bus ID"]),
        name=row["Bus Name"],
        area=str(int(row["Area"])),
        base_kv=float(row["BaseKV"]),
        is_reference=_bus_type(row) == "Ref",
        load_mw=float(row["MW Load"]),
        load_mvar=float(row["MVAR Load"]),
        shunt_mw=float(row["MW Shunt G"]),
        shunt_mvar=float(row["MVAR Shunt B"]),
        vm_setpoint_pu=float(row["V Mag"]),
        vm_pu=float(row["V Mag"]),
        va_deg=float(row["V Angle"]),
    )
    bus.place(row.get("lng"), row.get("lat"))
    return bus


def _branch(row: Row) -> Branch:
    return Branch(
        name=row["UID"],
        from_bus=int(row["From Bus"]),
        to_bus=int(row["To Bus"]),
        impedance_pu=complex(float(row["R"]), float(row["X"])),
        from_shunt_pu=0.5j * float(row["B"]),
        to_shunt_pu=0.5j * float(row["B"]),
        tap_ratio=float(row["Tr Ratio"]) or 1.0,
        **ratings(float(row["Cont Rating"]), float(row["LTE Rating"])),
    )


def _storage_mwh(row: Row) -> tuple[str, float]:
    return row["GEN UID"], 1000 * float(row["Max Volume GWh"])


def _unit(row: Row, pv_buses: set[int], storage_mwh: dict[str, float]) -> Unit:
    """Hydro's series is its output, and so its reservoirs are left out."""
    bus, kind = int(row["Bus ID"]), kind_from(row["Unit Type"], row["Fuel"])
    q_min_mvar, q_max_mvar = float(row["QMin MVAR"]), float(row["QMax MVAR"])
    p_mw, q_mvar = float(row["MW Inj"]), float(row["MVAR Inj"])
    return Unit(
        name=row["GEN UID"],
        machine_id=row["Gen ID"],
        bus=bus,
        kind=kind,
        online=kind not in _OFFLINE or bool(p_mw or q_mvar),
        regulates=bus in pv_buses and q_max_mvar != q_min_mvar,
        p_mw=p_mw,
        q_mvar=q_mvar,
        p_min_mw=float(row["PMin MW"]) - float(row["Pump Load MW"]),
        p_max_mw=float(row["PMax MW"]),
        q_min_mvar=q_min_mvar,
        q_max_mvar=q_max_mvar,
        base_mva=float(row["Base MVA"]) or 100.0,
        min_up_h=float(row["Min Up Time Hr"]),
        min_down_h=float(row["Min Down Time Hr"]),
        ramp_mw_per_h=60 * float(row["Ramp Rate MW/Min"]) or inf,
        storage_mwh=storage_mwh.get(row["GEN UID"], 0.0) * (kind != UnitKind.HYDRO),
        efficiency=float(row["Storage Roundtrip Efficiency"]) / 100 or 1.0,
        **_costs(row),
    )


def _costs(row: Row) -> dict[str, Any]:
    """Fuel and variable maintenance, and a cold start. Heat rates are in BTU/kWh."""
    cells = [row[f"Output_pct_{i}"] for i in range(5)]
    outputs = [float(cell) for cell in takewhile(lambda cell: cell not in ("NA", ""), cells)]
    if not outputs:
        raise ValueError("Output_pct_0 must be a number")
    price, p_max_mw = float(row["Fuel Price $/MMBTU"]), float(row["PMax MW"])
    steps = [
        (upper - lower, float(row[f"HR_incr_{i}" if i else "HR_avg_0"]))
        for i, (lower, upper) in enumerate(pairwise([0.0, *outputs]))
        if upper > lower
    ]
    p_mw = tuple(accumulate(p_max_mw * width for width, _ in steps))
    per_mwh = [price * rate / 1000 + float(row["VOM"]) for _, rate in steps]
    per_h = tuple(accumulate(p_max_mw * w * c for (w, _), c in zip(steps, per_mwh, strict=True)))
    start_heat = float(row["Start Heat Cold MBTU"])
    return {
        "cost_per_mwh": per_h[-1] / p_mw[-1] if any(p_mw) else float(row["VOM"]),
        "start_cost": price * start_heat + float(row["Non Fuel Start Cost $"]),
        **({"cost_p_mw": p_mw, "cost_per_h": per_h} if len(set(p_mw)) > 1 else {}),
    }


def _link(row: Row) -> Link:
    row.choice("Control Mode", "Power")
    sent_mw = float(row["MW Load"])
    ends = int(row["From Bus"]), int(row["To Bus"])
    return Link(*ends, complex(-sent_mw), complex(sent_mw), row["UID"])
