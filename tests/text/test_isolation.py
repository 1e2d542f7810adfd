"""No mail stops a run."""

import json
from itertools import islice

import pytest

from spamnb.message import Message
from spamnb.text import reading
from tests.delivery.clients import request, serving
from tests.support import PRIZE, folder, html, mail, mails, saved, tokens
from tools import fuzz

# Python runs this at its start, so the real command fails as it would on an unforeseen mail.
SABOTAGE = """
import spamnb.text.{0} as module
working = module.{1}
def failing(first, *rest, **named):
    if "poison" in str(first):
        raise BaseException("a panic\\x1b")
    return working(first, *rest, **named)
module.{1} = failing
"""
POISONED = b"X-Note: poison\nContent-Type: text/html\n" + PRIZE + b"poison\n"
NOTE = "only part of it could be read (BaseException: a panic\\x1b)\n"
STAGES = pytest.mark.parametrize("stage", ["mime.packing_of", "html.page.read_html"])


def sabotage(stage, tmp_path, monkeypatch):
    saved(tmp_path / "site/sitecustomize.py", SABOTAGE.format(*stage.rsplit(".", 1)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


@STAGES
def test_a_failure_names_its_mail_and_spares_the_others(trained, stage, tmp_path, monkeypatch):
    path = folder(tmp_path / "mail", [POISONED, *mails("spam", 1100)])  # enough for workers
    expected = trained.rows("classify", path)
    sabotage(stage, tmp_path, monkeypatch)
    done = trained("classify", "--json", path)
    first, *others = map(json.loads, done.out.splitlines())
    assert (first["verdict"], others) == ("spam", expected[1:])
    assert done.err == f"spamnb: {path}/00000.eml: {NOTE}"
    assert f"00000.eml: {NOTE}" in trained("train", "--spam", path).err
    assert trained.labels()["spam"] == 60 + 1101


@STAGES
def test_a_failure_in_delivery_still_gives_a_verdict(sample, stage, tmp_path, monkeypatch):
    sabotage(stage, tmp_path, monkeypatch)
    assert sample("classify", "--passthrough", stdin=POISONED).out.startswith("X-Spamnb: spam ")
    with serving(sample, tmp_path) as served:
        assert b"Spam: True" in served.ask(request(b"CHECK SPAMC/1.5", POISONED))
    assert NOTE in served.log.read_text()


@pytest.mark.parametrize(
    "message",
    [
        html('needle<svg><use xlink:href="#a"/></svg>'),
        mail("needle", "=?iso-2022-jp-2?q?=1B.J=1BNA?="),
        mail("needle", headers="Content-Type: text/plain; name*=idna''%FF\n"),
        html("needle<svg>" + "<style>.a{display:none}" * 5000),
        html("needle" + "".join(f'<p style="opacity:{"0" * 1900}#{n}">' for n in range(200))),
        html("needle " + "&nGt;&n<!---->Lt;" * 20_000),
    ],
    ids=["SVG link", "codec", "file name", "nested styles", "zeros", "growing entities"],
)
def test_what_once_stopped_a_run_is_read_in_full(message, capsys):
    assert "needle" in tokens(message)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("name", fuzz.targets())
def test_mutated_input_raises_nothing(name):
    found = islice(fuzz.findings(fuzz.targets()[name], seed=1, pumped_bytes=5000), 250)
    assert [one.problem for one in found if one and not one.problem.startswith("slow")] == []


@pytest.mark.parametrize("texts", [[], ["bare text"]], ids=["mail", "with text"])
def test_a_mail_is_read_in_a_batch_as_it_is_alone(texts):
    data = [PRIZE, html("<p hidden>a</p><a href=//b.example>c</a>"), b"", POISONED, *texts]
    batch = [Message(f"source {number}", own) for number, own in enumerate(data)]
    found = reading.mails_of(batch)
    assert found == list(map(reading.mail_of, batch))
    assert reading.all_identified(batch) == list(map(reading.identified, batch))
    alone = [reading.words_of([own], False).tokens.packed(True)[0] for own in found]
    assert reading.words_of(found, False).tokens.packed(True) == alone
