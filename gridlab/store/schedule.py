"""Some days of a year's schedule, with its watch list, as tables and back."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import pyarrow as pa

from gridlab.store.files import from_rows, to_rows
from gridlab.year.policy.outlook import Schedule
from gridlab.year.securing.orders import Watch


def schedule_to_tables(schedule: Schedule, watch: Watch) -> dict[str, pa.Table]:
    columns = {name: to_rows(v) if v.ndim > 1 else v for name, v in vars(schedule).items()}
    return {"schedule": pa.table(columns), "watch": pa.table({"json": [json.dumps(asdict(watch))]})}


def schedule_from_tables(tables: Mapping[str, pa.Table]) -> tuple[Schedule, Watch]:
    table = tables["schedule"]
    by_unit = {name: from_rows(table[name]) for name in table.column_names if name != "day"}
    watch = Watch(**json.loads(tables["watch"]["json"][0].as_py()))
    return Schedule(day=table["day"].to_numpy(), **by_unit), watch
