"""A change of topology is named."""

import pytest

from gridlab.store.models import Models
from gridlab.study import load_case
from gridlab.study.outline import change_since, keep_outline
from gridlab.study.topology import topology_of
from tests.service.three_machines import RAW, edited, write_study


@pytest.fixture
def change(tmp_path):
    """From a ring without line 4-5."""
    models = Models(tmp_path, "ring")
    case = load_case(write_study(tmp_path / "ring", out_of_service=["4-5"]))
    about = {"topologies": [{"fingerprint": topology_of(case)}], "gate": {"passed": True}}
    models.promote(models.add({"weights": b"0"}, about))

    def to(*out, kept=True, **edits):
        if kept:
            keep_outline(models, case)
        now = load_case(write_study(tmp_path / "ring", out_of_service=out, **edits))
        keep_outline(models, now)  # which the model does not cover
        return change_since(models.live(), now)

    return to


def test_lines_that_are_switched_in_the_study_file(change):
    assert change("4-7") == (
        "Since version 1, branch 4-7 has been taken out; branch 4-5 has been put in."
    )


def test_a_line_that_is_edited_in_the_grid_file_and_a_setting(change):
    record = next(line for line in RAW.splitlines() if line.startswith("5, 7, '1'"))
    fields = record.split(",")
    longer = edited(RAW, record, ",".join([*fields[:4], str(2 * float(fields[4])), *fields[5:]]))

    assert change("4-5", raw=longer, more="[dynamics]\nhorizon_s = 7") == (
        "Since version 1, branch 5-7 and the setting dynamics.horizon_s have changed."
    )


def test_a_model_from_before_outlines_says_what_is_out(change):
    assert change("4-7", kept=False).endswith("not on record. The study has 4-7 out of service.")
