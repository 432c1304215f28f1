"""A mistake that is saved while the service runs is given with its file and its line."""

import pytest

from gridlab.errors import InputError
from gridlab.pipeline.watch.files import StudyFiles
from tests import two_bus
from tests.service.three_machines import Clock

STUDY = """\
[grid]
file = "case.m"  # not "7-8"
{grid}
[year]
load = "load.csv"
load_by = "area"
{year}
[service]
settle_s = 1
{service}
[scan]
worst_hours = 3
{scan}
"""


def mistake(folder, **lines):
    study = two_bus.write_study(folder)
    study.write_text(STUDY.format(**dict.fromkeys(["grid", "year", "service", "scan"], "") | lines))
    files = StudyFiles(str(study), None, clock := Clock())
    try:
        clock.settle(files.look)
    except InputError as error:
        return str(error)
    return files.mistake()


@pytest.mark.parametrize(
    ("section", "written", "line", "remedy"),
    [
        ("scan", "worst_hour = 2", 13, "Did you mean scan.worst_hours?"),
        ("scan", "budget = 2", 13, "at most 1"),
        ("scan", 'targets = [\n"sigma_min",\n"margin",\n]', 15, "must be among"),
        ("scan", 'targets = "sigma_min"', 13, "square brackets"),
        ("scan", "[scna]", 13, "Did you mean scan?"),
        ("scan", "direction = proportional", 13, "Text goes in quotes"),
        ("service", 'rescan = "yearly"', 10, "must be a cron line"),
        ("grid", 'out_of_service = ["7-8"]', 3, "The nearest name is '7-9'"),
        ("year", "budget = 0.5", 7, "Did you mean scan.budget?"),
    ],
)
def test_in_the_study_file(tmp_path, section, written, line, remedy):
    (problem,) = mistake(tmp_path, **{section: written}).splitlines()

    assert problem.startswith(str(tmp_path / "study.toml"))
    assert f" line {line}" in problem
    assert remedy in problem


def test_each_has_its_own_line_and_a_sound_study_has_none(tmp_path):
    problems = mistake(tmp_path, scan="budgit = 1", service="retrain = 3").splitlines()

    assert sorted(problem.split(": ")[0][-7:] for problem in problems) == ["line 10", "line 13"]
    assert mistake(tmp_path) == ""
