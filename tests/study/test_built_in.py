import hashlib
import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandapower.networks import case39

from gridlab.errors import InputError
from gridlab.grid.read import read_grid
from gridlab.study import load_study
from gridlab.study.built_in import ieee39, rts_gmlc
from gridlab.year.operate import operate
from gridlab.year.prepare import prepare


@pytest.fixture(scope="module")
def new_england():
    return load_study("ieee39")


def capacity_factors(loaded, kind):
    units, series = loaded.grid.units, loaded.series
    factors = series.available_mw / units.p_max_mw[series.available_units]
    return pd.DataFrame(factors[:, units.kind[series.available_units] == kind], series.time)


def test_ieee39_keeps_the_standard_case(new_england):
    buses, units = new_england.grid.buses, new_england.grid.units
    assert buses.number.tolist() == list(range(1, 40))
    assert buses.load_mw.sum() == pytest.approx(6254.23)
    assert buses.load_mw[buses.number == 39] == 1104
    assert sorted(buses.number[units.bus[units.online]]) == list(range(30, 40))
    assert len(set(units.cost_per_mwh[units.online])) == 10


@pytest.mark.filterwarnings("ignore:::pandapower")
def test_ieee39_is_pandapowers_case39_with_the_plants_that_it_says(new_england):
    grid, standard = new_england.grid, read_grid(case39())
    assert_array_equal(grid.branches.admittances(), standard.branches.admittances())
    machines = grid.units[grid.units.online]
    for ours, theirs, fields in (
        (grid.buses, standard.buses, "area load_mw load_mvar vm_setpoint_pu is_reference"),
        (grid.branches, standard.branches, "from_bus to_bus rating_mva"),
        (machines, standard.units, "bus p_mw p_max_mw q_min_mvar q_max_mvar"),
    ):
        for field in fields.split():
            assert_array_equal(getattr(ours, field), getattr(theirs, field), field)
    wind, solar = (grid.units.p_max_mw[grid.units.kind == kind].sum() for kind in ("wind", "solar"))
    assert f"{wind:,.0f} MW of wind and {solar:,.0f} MW of solar" in new_england.assumptions[1]


def test_ieee39_year_is_seeded_and_labelled(new_england):
    series, again = new_england.series, ieee39.build_year(new_england.grid)
    assert len(series) == 8760
    assert series.synthetic
    assert "synthetic" in " ".join(new_england.assumptions)
    assert_array_equal(series.load_mw, again.load_mw)
    assert_array_equal(series.available_mw, again.available_mw)


def test_ieee39_load_has_days_weeks_and_seasons(new_england):
    time = new_england.series.time
    load = pd.Series(new_england.series.load_mw.sum(axis=1), time)
    assert 0.5 < load.mean() / load.max() < 0.75
    assert load[time.hour == 3].mean() < 0.8 * load[time.hour == 17].mean()
    assert load[time.dayofweek >= 5].mean() < 0.95 * load[time.dayofweek < 5].mean()
    peak = load.groupby(time.month).max()
    assert peak[7] > peak[1] > peak[4]


def test_ieee39_weather_is_plausible(new_england):
    wind, sun = (capacity_factors(new_england, kind) for kind in ("wind", "solar"))
    month, hour = sun.index.month, sun.index.hour
    assert wind.mean().between(0.25, 0.45).all()
    assert wind[0].autocorr(1) > 0.85 > 0.2 > abs(wind[0].autocorr(168))
    assert 0.3 < wind[0].corr(wind[1]) < 0.9
    assert sun.mean().between(0.13, 0.25).all()
    assert not sun[(hour < 4) | (hour >= 20)].to_numpy().any()  # the longest day at 42° N is 15 h
    assert sun[month == 6][0].mean() > 2 * sun[month == 12][0].mean()
    assert sun[(month == 6) & (hour == 12)][0].std() > 0.1


def test_ieee39_solves_in_every_hour_of_a_sample(new_england):
    series, settings = new_england.series[::97], new_england.settings.operation
    operation = operate(prepare(new_england.grid, series, settings), series, settings)
    assert set(operation.status) == {"solved"}


def test_rts_gmlc_has_the_published_series(shared):
    loaded = load_study("rts-gmlc", data=shared("data/rts-gmlc"))
    series, files = loaded.series, shared("data/rts-gmlc/RTS_Data/timeseries_data_files")
    assert series.time.equals(pd.date_range("2020", periods=8784, freq="h"))
    assert not series.synthetic
    load = pd.read_csv(files / "Load/DAY_AHEAD_regional_Load.csv")
    assert_allclose(series.load_mw, load[["1", "2", "3"]], rtol=1e-14)

    tables = [pd.read_csv(p).iloc[:, 4:] for p in files.glob("*/*") if p.parent.name != "Load"]
    published = pd.concat(tables, axis=1)
    names = loaded.grid.units.name[series.available_units]
    assert sorted(names) == sorted(published)
    assert_allclose(series.available_mw, published[names], rtol=1e-14)


def test_an_incomplete_copy_of_rts_gmlc_is_refused(shared, tmp_path):
    with pytest.raises(InputError, match="does not hold RTS-GMLC"):
        load_study("rts-gmlc", data=tmp_path)
    shutil.copytree(shared("data/rts-gmlc/RTS_Data/SourceData"), tmp_path / "SourceData")
    with pytest.raises(InputError, match=r"DAY_AHEAD_.*no such file"):
        load_study("rts-gmlc", data=tmp_path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Serve a folder on loopback in place of the published one, and list the requests."""
    monkeypatch.setenv("GRIDLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    @contextmanager
    def serve(folder):
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
            Thread(target=server.serve_forever, args=[0.01]).start()
            monkeypatch.setattr(rts_gmlc, "URL", f"http://127.0.0.1:{server.server_port}/")
            try:
                yield requests
            finally:
                server.shutdown()

    return serve


def test_rts_gmlc_is_downloaded_once(shared, mirror):
    with mirror(shared("data/rts-gmlc/RTS_Data")) as requests:
        loaded = load_study("rts-gmlc")
        assert len(loaded.series) == 8784
        assert sorted(loaded.input_hashes.values()) == sorted(rts_gmlc.SHA256.values())
        assert len(requests) == len(rts_gmlc.SHA256)

        requests.clear()
        (rts_gmlc.download() / "SourceData/bus.csv").write_text("damaged")
        assert requests == []
        rts_gmlc.download()
        assert requests == ["/SourceData/bus.csv"]


@pytest.mark.parametrize(("name", "cause"), [("a.csv", "SHA256"), ("b.csv", "404")])
def test_a_wrong_or_missing_download_is_refused(mirror, tmp_path, monkeypatch, name, cause):
    (tmp_path / "a.csv").write_text("changed")
    monkeypatch.setattr(rts_gmlc, "SHA256", {name: hashlib.sha256(b"published").hexdigest()})
    with mirror(tmp_path), pytest.raises(InputError, match=f"(?s){cause}.*--data"):
        rts_gmlc.download()
    assert not list((tmp_path / "cache").rglob("*.csv"))
