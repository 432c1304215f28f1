"""The manual's examples, a page at a time, in a folder with the sample study and its scan.

Python blocks are run, TOML blocks must be sections of a study, and `gridlab` lines must parse.
Those that start no service are run too. A block after `<!-- not run: why -->` is only parsed.
"""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer

import gridlab
from gridlab.cli.main import app
from gridlab.grid.read import read_grid
from gridlab.grid.write import write_case
from gridlab.study.file import sound_settings
from gridlab.study.sample import write_sample_study
from tests import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?^ *```(\w+)\n((?s:.*?))^ *```", re.MULTILINE)
PLAN_GUIDE = ROOT / "docs/guides/plan.md"  # which tests/planning/test_guide.py runs
RUN = {"init", "check", "solve", "export", "simulate"}

each_page = pytest.mark.parametrize(
    "page", PAGES, ids=[page.relative_to(ROOT).as_posix() for page in PAGES]
)
pytestmark = pytest.mark.filterwarnings("ignore:::pandapower")


def scan_quickly(study, out):
    gridlab.scan(study, out=out, reduction={"pretraining_epochs": 1, "supervised_epochs": 2})


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample_study(folder)
    write_case(read_grid(folder / "case.raw"), folder / "case.m")
    scan_quickly(folder, folder / "results" / "ieee39")
    return folder


def commands(block):
    """The words after `gridlab`, wherever a line starts with it."""
    for line in block.replace("\\\n", " ").splitlines():
        if line.strip().startswith("gridlab "):
            words = shlex.split(line, comments=True)[1:]
            ends = (at for at, word in enumerate(words) if word in ("|", ">", "&&", "&"))
            yield words[: next(ends, None)]


def parse(words):
    """Raises on a command, option or value that the command line would refuse."""
    found, rest = typer.main.get_command(app), list(words)
    while hasattr(found, "commands"):
        found = found.commands[rest.pop(0)]
    found.make_context("gridlab", rest)


def run(words):
    if words[0] in RUN and "rts-gmlc" not in words:
        outcome = command.gridlab(*words)
        assert outcome.code == 0, (words, outcome.err)
    elif len(words) == 2 and words[0] == "scan" and Path(words[1]).is_dir():
        scan_quickly(words[1], Path("results", words[1]))  # for the lines that follow


@each_page
def test_examples(page, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample, tmp_path / "study"))
    names = {}
    for marked, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        not_run = marked or page == PLAN_GUIDE
        if language == "python":
            code = compile(block, page.name, "exec")
            if not not_run:
                exec(code, names)
        elif language == "toml":
            sections = tomllib.loads(block)
            for name, needed in (("grid", "file"), ("year", "load")):
                sections.setdefault(name, {}).setdefault(needed, "left out of the example")
            assert not_run or sound_settings(sections, Path())[1] == []
        elif language == "sh":
            for words in commands(block):
                parse(words)
                if not not_run:
                    run(words)


@each_page
def test_links_lead_somewhere(page):
    def anchors(file):
        headings = re.findall(r"^#+ (.+)", file.read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]

    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("line", ["scan --budjet 0.1", "export results", "tsa learn ieee39"])
def test_a_wrong_command_line_would_be_noticed(line):
    with pytest.raises(Exception, match=r"No such option|Missing|learn"):
        parse(line.split())
