"""The smallest grid with a classifier worth training: three stations on a ring."""

import json
from pathlib import Path

CASE = Path(__file__).parents[1] / "dynamics" / "cases" / "three_machines"
RAW = (CASE / "case.raw").read_text()
DYR = (CASE / "case.dyr").read_text()


def write_study(folder, *, raw=RAW, dyr=DYR, out_of_service=(), more=""):
    folder.mkdir(exist_ok=True)
    (folder / "case.raw").write_text(raw)
    (folder / "case.dyr").write_text(dyr)
    (folder / "study.toml").write_text(
        '[grid]\nfile = "case.raw"\ndynamics = "case.dyr"\n'
        f"out_of_service = {json.dumps(list(out_of_service))}\n{more}"
    )
    return folder / "study.toml"


def edited(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def settle(self, look):
        """Look at the files, leave them still for long, and look again."""
        look()
        self.now += 3600
        return look()
