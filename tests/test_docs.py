"""The docs name the commands and options that the product has, and no others."""

import re
import subprocess
import sys

import click
import pytest

from spamnb import __version__
from spamnb.cli.main import COMMANDS, spamnb
from tests.support import ROOT, Spamnb
from tools.man_page import man_page

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def options_of(name):
    parameters = spamnb.get_command(None, name).params
    options = [own for own in parameters if isinstance(own, click.Option)]
    return {flag for option in options for flag in (*option.opts, *option.secondary_opts)}


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text().lower())
    return {re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_every_option(name):
    page = (ROOT / "docs/commands.md").read_text()
    sections = dict(re.findall(r"(?ms)^## ([\w ]+)\n(.*?)(?=^## |\Z)", page))
    text = sections[name] + sections["Every command"] + sections["train"] * (name == "evaluate")
    assert options_of(name) <= flags_in(text)
    listed = flags_in(" ".join(re.findall(r"(?m)^\| (`-.*?) \|", sections[name])))
    assert listed <= options_of(name)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_a_true_example(name):
    examples = (
        Spamnb("unused")(name, "--help").out.partition("Example:")[2].partition("Options:")[0]
    )
    calls = re.findall(rf"spamnb {name}\b([^|&\n]*)", examples)
    assert calls and flags_in(" ".join(calls)) <= options_of(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_call_and_link_is_real(page):
    text = page.read_text()
    for name, rest in re.findall(rf"(?:spamnb |`)({'|'.join(COMMANDS)}) ([^|&;`<\n]*)", text):
        assert flags_in(rest) <= options_of(name) | {"--help"}, (name, rest)
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        assert not heading or heading in anchors_in(linked), (target, heading)


def test_the_readmes_output_is_real(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    session = re.search(r"```console\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    command = Spamnb(tmp_path / "sample.joblib")
    for call, shown in re.findall(r"(?m)^\$ spamnb (.*)\n((?:[^$].*\n)*)", session):
        assert "-m sample.joblib" in call  # the sample must stay out of the user's own model
        output = command(*call.replace("-m sample.joblib", "").split()).out
        assert output.replace(str(tmp_path), "/home/you/spamnb").split() == shown.split()


def test_the_man_page_is_current():
    assert (ROOT / "docs/spamnb.1").read_text() == man_page() + "\n", "run `make docs`"


def test_python_dash_m():
    done = subprocess.run([sys.executable, "-m", "spamnb", "--version"], capture_output=True)
    assert done.stdout.decode() == f"spamnb {__version__}\n"
