"""Buses' coordinates, in each format that has them."""

import numpy as np
import pandapower as pp
import pandas as pd
import pytest

from gridlab.grid.read import read_grid
from gridlab.grid.rts_gmlc import read_rts_gmlc
from tests.grid.samples import edited, read_text
from tests.grid.test_formats import CASES
from tests.grid.test_psse_fields import raw, substation

NOWHERE = [np.nan, np.nan]
TWO_BUSES = CASES / "two_buses"


def assert_at(grid, *places):
    np.testing.assert_array_equal(np.transpose([grid.buses.x, grid.buses.y]), places)


def test_rts_gmlc_as_tables_and_as_an_old_pandapower_net(shared):
    folder = shared("data/rts-gmlc/RTS_Data")
    table = pd.read_csv(folder / "SourceData/bus.csv", float_precision="round_trip")
    assert_at(read_rts_gmlc(folder), *table[["lng", "lat"]].to_numpy())

    net = read_grid(folder / "FormattedData/pandapower/pandapower_net.json")
    assert net.buses.x == pytest.approx(table["lat"])  # as that file has them


def test_powerworld_takes_the_substations(shared):
    buses = read_grid(shared("data/activsg200/ACTIVSg200.aux")).buses
    assert (buses.x[0], buses.y[0]) == pytest.approx((-89.59956, 40.642116))


@pytest.mark.parametrize(("written", "place"), [("48.5,-2.25", [-2.25, 48.5]), ("N,W", NOWHERE)])
def test_psse_takes_the_substations(tmp_path, written, place):
    station = edited(substation("12 13"), "'YARD'", f"'YARD',{written}")
    assert_at(read_text(tmp_path, raw(35, substation=station), ".raw"), NOWHERE, NOWHERE, place)


def test_pslf(tmp_path):
    bus = '"LOAD" 100.0 : 1 1.0 1.0 0.0 1 1 1.1 0.9'
    text = edited((TWO_BUSES / "case.epc").read_text(), bus, f"{bus} 0 0 0 0 1 0 48.5 -2.25")
    assert_at(read_text(tmp_path, text, ".epc"), NOWHERE, [-2.25, 48.5])


def test_xiidm(tmp_path):
    text = (TWO_BUSES / "case.xiidm").read_text()
    text = edited(text, '<voltageLevel id="V1"', '<substation id="S"><voltageLevel id="V1"')
    text = edited(text, "</voltageLevel>", "</voltageLevel></substation>")
    position = '<substationPosition><coordinate latitude="48.5" longitude="-2.25"/>'
    extension = f'<extension id="S">{position}</substationPosition></extension></network>'
    grid = read_text(tmp_path, edited(text, "</network>", extension), ".xiidm")
    assert_at(grid, [-2.25, 48.5], NOWHERE)


def test_pandapower(tmp_path):
    net = pp.create_empty_network()
    one, other = pp.create_bus(net, 110, geodata=(3.0, 4.5)), pp.create_bus(net, 110)
    pp.create_ext_grid(net, one)
    pp.create_line(net, one, other, 10, "149-AL1/24-ST1A 110.0", geodata=[(3, 4.5), (5, 6)])
    assert_at(read_text(tmp_path, pp.to_json(net), ".json"), [3.0, 4.5], NOWHERE)
