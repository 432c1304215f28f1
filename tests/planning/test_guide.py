"""The guide from a scan to a plan, block by block, as a newcomer would follow it."""

from pathlib import Path

import pandas as pd

import gridlab
from tests.command import gridlab as command
from tests.flows.inline import inline
from tests.test_docs import BLOCK, PLAN_GUIDE, commands


def test_the_guide_ends_with_a_verified_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, language, block in BLOCK.findall(PLAN_GUIDE.read_text(encoding="utf-8")):
        if language == "toml":
            with Path("north/study.toml").open("a", encoding="utf-8") as study:
                study.write(f"\n{block}")
        elif language == "python":
            exec(block, {})
        for words in commands(block):
            with inline():
                outcome = command(*words)
            assert outcome.code == 0, (words, outcome.err)

    plan = pd.read_parquet("results/north-growth-reinforce/plan.parquet")
    names = "growth", *(f"step {number}" for number in plan["step"].unique())
    scans = (gridlab.open_scan(f"results/north-plan/{name}") for name in names)
    before, *after = (scan.summary["security"]["hours_investment"] for scan in scans)
    assert after == plan.drop_duplicates("step")["hours_failing"].tolist()
    assert after[-1] <= 0.1 * before
