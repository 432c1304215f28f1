"""`gridlab init`, and `gridlab check` on its study once that has been spoilt in many ways."""

import shutil

import numpy as np
import pandas as pd
import pytest

from gridlab.study import load_study
from tests.command import assert_refused, gridlab


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "my study"
    assert gridlab("init", folder).code == 0
    return folder


@pytest.fixture
def folder(sample, tmp_path):
    return shutil.copytree(sample, tmp_path / "study")


def edit(path, *changes):
    text = path.read_text(encoding="utf-8")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text, encoding="utf-8")


def assert_faults(folder, *expected):
    """Each fault has a line that names its file, and there is no other line."""
    outcome = gridlab("check", folder)
    assert_refused(outcome)
    lines = outcome.err.splitlines()
    for file, words in expected:
        assert any(f"{file}: " in line and words in line for line in lines), (words, lines)
    assert len(lines) == len(expected), lines


def test_the_sample_is_the_built_in_study_for_two_weeks(sample):
    assert "ready to scan" in gridlab("check", sample).out
    own, built_in = load_study(sample), load_study("ieee39")
    hours = built_in.series[built_in.series.time.get_indexer(own.series.time)]
    assert len(hours) == 14 * 24
    assert np.array_equal(own.series.load_mw, hours.load_mw)
    assert np.array_equal(own.series.available_mw, hours.available_mw)
    assert np.allclose(own.grid.branches.admittances(), built_in.grid.branches.admittances())

    def machines(study):
        plants = study.dynamics.plants
        return {p.unit: (p.base_mva, [d.parameters for d in p.devices]) for p in plants}

    assert machines(own) == machines(built_in)


def test_every_setting_that_the_sample_suggests_exists(folder):
    study = folder / "study.toml"
    lines = study.read_text().splitlines()
    used = (x.removeprefix("# ") if " = " in x or "[[" in x else x for x in lines)
    study.write_text("\n".join(used))
    missing = "units.csv", "dispatch.csv", "tpl.con"
    assert_faults(folder, *((name, "no such file") for name in missing))


def test_init_replaces_nothing(tmp_path):
    (tmp_path / "load.csv").write_text("mine")
    assert_refused(gridlab("init", tmp_path), "load.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    assert_refused(gridlab("init", tmp_path / "load.csv"), "cannot be written")


def test_faults_in_every_file_are_reported_at_once(folder):
    edit(
        folder / "study.toml",
        ("vm_min_pu = 0.90", "vm_min_pu = 90"),
        ("vm_max_pu = 1.10", "vm_max_pu = 110"),
        ("representatives =", "representativs ="),
        ('# out_of_service = ["26-27"]', 'out_of_service = ["27-28", "G99"]'),
        ("# n_1 = true", 'outages = ["1-30"]'),
        ("sample = 100", 'lines = ["3-33"]'),
    )
    edit(
        folder / "case.dyr",
        ("31 'IEEET1'", "31 'ESST9Z'"),
        ("10.2", "ten"),
        ("39 'GENROU'", "/ 39 'GENROU'"),
    )
    edit(folder / "load.csv", (",659.93,", ",,"), ("Area 3", "Area 4"))
    edit(folder / "available.csv", ("Wind14", "Wind41"), ("2030-07-20 05:00", "yesterday"))
    assert_faults(
        folder,
        ("study.toml", "vm_min_pu must be from"),
        ("study.toml", "vm_max_pu must be from"),
        ("study.toml", "Did you mean reduction.representatives?"),
        ("study.toml", "'27-28'"),
        ("study.toml", "'G99'"),
        ("study.toml", "'1-30'"),
        ("study.toml", "'3-33'"),
        ("case.dyr", "ESST9Z is not a known model: bus 31 (line"),
        ("case.dyr", "GENROU at bus 30: value 1 must be a number"),
        ("case.dyr", "no dynamic data: G39"),
        ("load.csv", "column 'Area 2' is empty at 2030-07-15 00:00"),
        ("load.csv", "no area for column 'Area 4'"),
        ("available.csv", "'yesterday' in data row 126"),
        ("available.csv", "no unit for column 'Wind41'"),
    )


def test_the_other_files_are_checked_without_a_grid(folder):
    (folder / "case.raw").unlink()
    edit(folder / "case.dyr", ("10.2", "ten"))
    edit(folder / "load.csv", ("2030-07-15 01:00", "2030-07-15 00:00"), (",659.93,", ",n/a,"))
    assert_faults(
        folder,
        ("case.raw", "no such file"),
        ("case.dyr", "must be a number"),
        ("load.csv", "'n/a'"),
        ("load.csv", "more than one row for 2030-07-15 00:00"),
    )


def test_an_approximation_to_accept_hides_no_other_fault(folder):
    end = "0 / END OF INDUCTION MACHINE DATA"
    edit(folder / "case.raw", (end, f"3,'1',1,1,2,1,1,1,1,1,10,0,1,5\n{end}"))
    available = pd.read_csv(folder / "available.csv", index_col="time")
    (1000 * available).to_csv(folder / "available.csv")
    load = pd.read_csv(folder / "load.csv", index_col="time")
    load.drop("2030-07-16 03:00").to_csv(folder / "load.csv")
    assert_faults(
        folder,
        ("case.raw", 'accept = ["other_devices"]'),
        ("available.csv", "not kW"),
        ("load.csv", "no rows for 2030-07-16 03:00"),
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('file = "case.raw"', "file = 3", "must be a file name in quotes"),
        ('file = "case.raw"', "", "grid.file is missing"),
        ('load_by = "area"', 'timezone = "Berlin"', "year.timezone must be"),
    ],
)
def test_one_faulty_setting_is_one_fault(folder, old, new, words):
    edit(folder / "study.toml", (old, new))
    assert_faults(folder, ("study.toml", words))


def test_a_folder_named_like_a_built_in_study_is_not_taken_for_it(folder, monkeypatch):
    monkeypatch.chdir(folder.rename(folder.with_name("IEEE39")).parent)

    assert_refused(gridlab("check", "IEEE39"), "both a built-in study and a folder")
    assert "336 hours" in gridlab("check", "IEEE39/study.toml").out
