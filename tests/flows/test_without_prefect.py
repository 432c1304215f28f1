"""A scan from Python is the flow's scan."""

import pytest

import gridlab
from tests import two_bus


@pytest.mark.parametrize(
    ("options", "settings"), [(["--n-1"], {"n_1": True}), (["--budget", 0.6], {"budget": 0.6})]
)
def test_the_same_bytes_and_the_same_store(scanner, tmp_path, options, settings):
    study = two_bus.write_study(tmp_path, load_mw=two_bus.LOAD_MW / 2)
    line = two_bus.CASE.partition("mpc.branch = [\n")[2].partition("]")[0]
    (tmp_path / "case.m").write_text(two_bus.CASE.replace(line, 2 * line))
    by_flow = scanner.scan(tmp_path, *options, "--seed", 3).summary

    alone = gridlab.scan(study, scan=settings, seed=3, device="cpu").summary
    cached = gridlab.scan(study, scan=settings, seed=3, device="cpu", store=tmp_path / "store")

    assert alone["files"] | {"report.html": ""} == by_flow["files"] | {"report.html": ""}
    assert alone["settings"] == by_flow["settings"]
    assert not any(stage["computed"] for stage in cached.summary["stages"].values())
