"""Loading a pandapower JSON file as plain data.

pandapower's own loader imports whichever modules a file names. This one builds tables and nothing
else; controllers and other objects stay plain data.
"""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from pandapower import convert_format, from_json_dict

from gridlab.errors import InputError
from gridlab.grid.case import Case
from gridlab.grid.formats.pandapower.objects import plain_value
from gridlab.grid.formats.pandapower.read import read_net
from gridlab.grid.text_file import case_text

READS = {".json": "pandapower"}

_OBJECTS = ("controller", "characteristic")
_NOT_CONVERTED = ("bus_geodata", "line_geodata", "output_writer", *_OBJECTS)


def read(path: Path) -> Case:
    """The net is first brought up to the installed pandapower's format."""
    text = case_text(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            content = json.loads(text, object_hook=_plain_data)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"The file is not valid pandapower JSON: {error}.") from None
    if not isinstance(content, dict) or not isinstance(content.get("bus"), pd.DataFrame | dict):
        raise InputError(
            "This is not a pandapower net: it has no bus table. Save one with to_json."
        )

    try:
        with warnings.catch_warnings(action="ignore"):
            # This also builds the tables of version 1, which are nested dictionaries.
            net = from_json_dict({k: v for k, v in content.items() if k not in _NOT_CONVERTED})
            if "format_version" not in content:
                net.format_version = net.version
            convert_format(net)
    except Exception as error:  # pandapower has no error type for a net that it cannot use
        raise InputError(f"pandapower cannot convert this net: {error!r}.") from None
    _restore_places(net, content.get("bus_geodata"))
    net.update(
        {key: content[key] for key in _OBJECTS if isinstance(content.get(key), pd.DataFrame)}
    )
    return read_net(net, path.stem)


def _restore_places(net: Any, places: Any) -> None:
    """Before version 3, the buses' coordinates had a table of their own."""
    if isinstance(places, pd.DataFrame) and {"x", "y"} <= set(places):
        points = {bus: {"coordinates": [x, y]} for bus, x, y in places[["x", "y"]].itertuples()}
        net.bus["geo"] = [points.get(bus) for bus in net.bus.index]


def _plain_data(entry: dict[str, Any]) -> Any:
    kind, content = entry.get("_class"), entry.get("_object")
    if kind == "pandapowerNet" and isinstance(content, str):
        return json.loads(content, object_hook=_plain_data)
    if kind == "DataFrame":
        return _table(entry["_object"], entry.get("orient"), entry.get("dtype", False))
    return plain_value(entry)


def _table(content: str, orient: Any, dtypes: Any) -> pd.DataFrame:
    table = pd.read_json(
        io.StringIO(content),
        orient=orient,
        dtype=dtypes,
        precise_float=True,
        convert_axes=False,
        convert_dates=False,
    )
    if all(str(label).isdecimal() for label in table.index):
        table.index = table.index.astype("int64")
    if "geo" in table and "vn_kv" not in table:  # only the buses' is used
        table["geo"] = None
    return table
