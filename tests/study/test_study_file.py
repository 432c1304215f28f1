import hashlib
import re
import tomllib
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from gridlab.dynamics.settings import Scenario
from gridlab.errors import InputError
from gridlab.planning.variant import Variant
from gridlab.study.load import load_study, study_from
from gridlab.study.settings import Study
from gridlab.study.source import find_study
from gridlab.year.read.settings import SeriesFile
from tests.study.conftest import HOURS, table

MANUAL = Path(__file__).parents[2] / "docs/reference/settings.md"


def test_paths_start_from_the_study_file(study, tmp_path, monkeypatch):
    study(more='[[scan.user_targets]]\nname = "x"\nfile = "x.py"\nfunction = "f"\nversion = 2')
    monkeypatch.chdir(tmp_path.parent)
    loaded = load_study(f"{tmp_path.name}/study.toml")
    [target] = loaded.settings.scan.user_targets
    assert (target.file, target.version) == (tmp_path / "x.py", "2")
    assert loaded.name == tmp_path.name
    digest = hashlib.sha256((tmp_path / "load.csv").read_bytes()).hexdigest()
    assert loaded.input_hashes["load: load.csv"] == digest


def test_two_series_may_be_two_sheets_of_one_workbook(study, tmp_path):
    study()
    with pd.ExcelWriter(path := tmp_path / "year.xlsx") as book:
        pd.DataFrame({"1": 300, "2": 100}, HOURS).to_excel(book, sheet_name="Load")
        pd.DataFrame({"G3": 150}, HOURS).to_excel(book, sheet_name="Wind")
    year = {"load": path, "sheet": "Load", "available": {"file": path, "sheet": "Wind"}}
    series = study_from(find_study(tmp_path, sections={"year": year})).series
    assert (series.load_mw[0].tolist(), series.available_mw[0].tolist()) == ([300, 100], [150])


def test_sections_reach_their_settings(study):
    loaded = study(
        grid='out_of_service = ["2-3"]',
        more="[operation]\nvm_min_pu = 0.95\n[reduction]\nrepresentatives = 4",
    )
    assert loaded.grid.branches.in_service.tolist() == [True, False, True, True]
    assert loaded.settings.operation.vm_min_pu == 0.95
    assert loaded.settings.reduction.representatives == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": "out_of_servise = []"}, "Did you mean grid.out_of_service?"),
        ({"grid": 'colour = "red"'}, "no setting grid.colour. The choices are file,"),
        ({"year": 'Load_By = "bus"'}, "Did you mean year.load_by?"),
        ({"year": "budget = 0.2"}, "Did you mean scan.budget?"),
        ({"more": "[reducton]"}, "Did you mean reduction?"),
        ({"more": "[operation]\nvm_min = 0.9"}, "Did you mean operation.vm_min_pu?"),
        ({"more": "[operation]\nrating_share = 0.9"}, "replaced by operation.security."),
        ({"more": "[scan]\nbuget = 0.5"}, "Did you mean scan.budget?"),
        ({"more": "[reduction]\nrepresentative = 2"}, "Did you mean reduction.representatives?"),
        ({"more": "[[scan.user_targets]]\nfuncton = 'f'"}, "mean scan.user_targets.function?"),
        ({"more": "[reduction]\nrepresentatives = 5"}, "is 5, but there are only 4 hours"),
        ({"more": "[reduction]\nrepresentatives = true"}, "representatives is true"),
        ({"more": "[scan]\nbudget = 20"}, "in [scan], budget is a fraction"),
        ({"more": "[scan]\nbudget = nan"}, "scan.budget is nan"),
        ({"grid": 'out_of_service = "2-3"'}, "must be a list in square brackets"),
        ({"grid": 'out_of_service = ["2-9"]'}, "no branch or unit '2-9'"),
        ({"year": 'load_by = "country"'}, "'zone', 'bus' or 'system'"),
        ({"year": 'timezone = "Berlin"'}, "year.timezone must be a name"),
        ({"own": {"load": 'timezone = "Oslo"'}}, "in [year.load], timezone must be a name"),
        ({"own": {"load": 'stamp = "end"'}}, "Did you mean year.load.stamps?"),
        ({"own": {"load": 'stamps = "ending"'}}, "'start' or 'end'"),
        ({"own": {"load": 'unit = "percent"'}}, "load.csv: this series must be in MW"),
        ({"year": 'available = { unit = "mw" }'}, "year.available.file is missing"),
        ({"year": "available = 3"}, "must be a file name in quotes"),
        ({"more": '[scan]\ntimezone = "UTC"'}, "Did you mean year.timezone?"),
        ({"year": 'encoding = "hex"'}, "year.encoding must be a name"),
        ({"year": 'available = "wind.csv"'}, "wind.csv: there is no such file"),
        ({"year": r'available = "C:\data\wind.csv"'}, "backslashes in single quotes"),
    ],
)
def test_a_mistake_is_named(study, change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(**change)


def test_faults_in_several_files_are_reported_together(study):
    with pytest.raises(InputError) as refusal:
        study(
            grid='out_of_service = ["nowhere"]',
            year='dispatch = "absent.csv"',
            load=table({"1": [400, None, 400, 400], "2": 200}),
        )
    grid, load, dispatch = str(refusal.value).splitlines()
    assert "'nowhere'" in grid
    assert "load.csv: column '1' is empty at 2030-01-13 01:00" in load
    assert "absent.csv" in dispatch


def test_a_study_saved_by_notepad_is_the_same(study, tmp_path):
    plain = study().settings
    path = tmp_path / "study.toml"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_study(tmp_path).settings == plain


def test_what_is_no_study_is_refused(tmp_path):
    with pytest.raises(InputError, match="Did you mean rts-gmlc"):
        load_study("rts_gmlc")
    with pytest.raises(InputError, match="ieee39 takes none"):
        load_study("ieee39", data=tmp_path)
    (tmp_path / "empty.toml").touch()
    with pytest.raises(InputError, match=r"needs a section \[grid\]"):
        load_study(tmp_path / "empty.toml")


def test_the_manual_has_a_valid_example_and_every_setting():
    text = MANUAL.read_text(encoding="utf-8")
    example = Study.model_validate(tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.S)[1]))
    assert example.year.files()["load"] == Path("load.csv")
    assert "base" in text.partition("\n## ")[0]
    for name in Study.model_fields.keys() - {"base"}:
        section = re.split(rf"## `\[+{name}\]+`", text)[1].partition("\n## ")[0]
        settings = Variant if name == "variants" else getattr(example, name)
        nested = {"year": fields(SeriesFile), "dynamics": fields(Scenario)}.get(name, ())
        for field in (*fields(settings), *nested):
            assert f"`{field.name}`" in section, f"{name}.{field.name}"
