import io
import random
import re
import subprocess
import sys

import pytest

from spamnb.cli.entry import is_delivery
from spamnb.delivery import splice
from tests.support import COMMAND, CORPORA, MEETING, PRIZE, SEPARATOR, mail, saved

BOM = b"\xef\xbb\xbf"
FORGED = b"x-SPAMNB : ham\n\tprobability=0\n"


def marked(spamnb, message, **options):
    output = spamnb("classify", "--passthrough", stdin=message, **options).stdout
    return re.sub(rb"X-Spamnb: (?:spam|ham|unsure) probability=[01]\.\d{4}", b"@", output)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (b"To: a\n\nbody\n", b"@\nTo: a\n\nbody\n"),
        (b"To: a\r\n\r\nbody", b"@\r\nTo: a\r\n\r\nbody"),
        (SEPARATOR + b"To: a\r\n\r\n", SEPARATOR + b"@\r\nTo: a\r\n\r\n"),
        (b"From : a\n\n", b"@\nFrom : a\n\n"),
        (b"To: a", b"@\nTo: a"),
        (b"", b"@\n"),
        (b"To: \0\xff\n\n\0", b"@\nTo: \0\xff\n\n\0"),
        (FORGED + b"To: a\n" + FORGED + b"\n" + FORGED, b"@\nTo: a\n\n" + FORGED),
        (BOM + FORGED + b"To: a\n\n", b"@\nTo: a\n\n"),
        (b"To: a\n\r\n" + FORGED + b"\nx", b"@\nTo: a\n\r\n\nx"),
        (
            b"X-Spamnb-Other: a\nTo: b\n X-Spamnb: c\n\n",
            b"@\nX-Spamnb-Other: a\nTo: b\n X-Spamnb: c\n\n",
        ),
    ],
)
def test_every_other_byte_is_unchanged(sample, message, expected):
    assert marked(sample, message) == expected


def test_the_splice_does_not_depend_on_where_the_held_part_ends(monkeypatch):
    chance = random.Random(10)
    monkeypatch.setattr(splice, "PIECE_BYTES", 16)
    honest = [b"To: a\n b\n", b"Y: " + b"x" * 13 + b"X-Spamnb: no\n", b"Z: " + b"x" * 12 + b"\n"]
    for _ in range(500):
        lines = [b"A: b\n", *chance.choices([*honest, FORGED], k=5)]
        message = b"".join(lines) + b"\n" + FORGED
        cut = chance.randrange(5, len(message))
        output = b"".join(splice.spliced(b"@", message[:cut], io.BytesIO(message[cut:])))
        assert (
            output == b"@\n" + b"".join(line for line in lines if line != FORGED) + b"\n" + FORGED
        )


def test_a_mail_far_larger_than_what_is_held(sample):
    message = PRIZE + b"QUJD" * 8_000_000
    assert marked(sample, message) == b"@\n" + message


def test_verdicts_in_an_empty_environment_with_nothing_written(sample):
    before = sorted(sample.model.parent.iterdir())
    for message, verdict in ((PRIZE, "spam"), (MEETING, "ham")):
        done = sample("classify", "--passthrough", stdin=message, env={})
        assert done.out.startswith(f"X-Spamnb: {verdict} ")
    assert sorted(sample.model.parent.iterdir()) == before


def test_a_mail_that_starts_with_a_bom_stays_the_same_mail(trained):
    delivered = trained("classify", "--passthrough", stdin=BOM + mail("you won")).stdout
    trained("train", "--defer", "--ham", "-", stdin=BOM + mail("you won"))
    trained("train", "--spam", "-", stdin=delivered)
    assert trained.labels() == {"ham": 60, "spam": 61}


def test_no_model_yet(spamnb):
    done = spamnb("classify", "--passthrough", stdin=PRIZE)
    assert done.stdout == b"X-Spamnb: unsure probability=0.5000\n" + PRIZE
    assert str(spamnb.model) in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        "classify --passthrough --wrong",
        "classify --passthrough --help",
        "--version --passthrough",
        "clasify --passthrough",
        "classify --pasthrough",
        "info --passthrough",
        "classify --passthrough --json",
        "classify --passthrough --exit-status",
        "classify --passthrough file.eml",
        "classify --passthrough --spam-threshold 7",
        "classify --passthrough -m /",
        "classify -m --passthrough",
        f"classify --passthrough -m {COMMAND}",
    ],
)
def test_a_wrong_call_gives_the_original(arguments):
    done = subprocess.run([COMMAND, *arguments.split()], input=FORGED + PRIZE, capture_output=True)
    assert (done.returncode, done.stdout) == (75, FORGED + PRIZE)
    assert done.stderr


@pytest.mark.parametrize(
    "option",
    "--pass --passthru --pass-through -passthrough --PassThrough --psasthrough --pastrough"
    " --passthrough=yes –passthrough".split(),
)
def test_a_mistyped_option_is_still_a_delivery(option):
    assert is_delivery(["classify", "-m", "model", option])


@pytest.mark.parametrize(
    "arguments",
    [
        "train --password-command x",
        "train --password x",
        "train --path x",
        "classify -- -pastor.eml",
        "classify -- --passthrough",
        "classify passthrough",
        "classify -m -past.joblib",
        "train --maildir x --exclude --passthrough",
        "serve -p 783",
    ],
)
def test_nothing_else_is_a_delivery(arguments):
    assert not is_delivery(arguments.split())


def test_a_file_with_a_name_like_the_option(sample, tmp_path):
    saved(tmp_path / "-pastor.eml", PRIZE)
    assert sample("classify", "--", "-pastor.eml", cwd=tmp_path).out.startswith("spam\t")


@pytest.mark.parametrize("table", ["topics.csv", "loans.csv --kind mixed"])
def test_a_model_that_is_no_spam_filter_is_refused(spamnb, table):
    spamnb("train", *table.split(), cwd=CORPORA)
    done = spamnb("classify", "--passthrough", stdin=PRIZE, status=75)
    assert done.stdout == PRIZE and "not a filter of spam" in done.err


@pytest.mark.parametrize(
    ("module", "failure"),
    [
        ("click", "raise ImportError"),
        ("numpy", "print('noise'); raise SystemExit(0)"),
        ("numpy", "raise BaseException('panic')"),
        ("selectolax", "raise ImportError"),
        ("chardet" if sys.version_info >= (3, 15) else "chardetng_py", "raise ImportError"),
    ],
)
def test_a_broken_installation_gives_the_original(sample, tmp_path, module, failure):
    saved(tmp_path / f"{module}.py", failure)
    message = b"To: \xe9\nContent-Type: text/html\n\nbody"
    assert marked(sample, message, env={"PYTHONPATH": str(tmp_path)}, status=75) == message


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-", "<&-"])
def test_a_failed_read_or_write_is_never_success(sample, redirection):
    words = ["sh", "-c", f'"$@" {redirection}', "sh", *sample.words("classify", "--passthrough")]
    assert subprocess.run(words, input=PRIZE, capture_output=True).returncode == 75


def test_a_delivery_imports_nothing_slow(sample):
    words = [sys.executable, "-X", "importtime", *sample.words("classify", "--passthrough")]
    imported = subprocess.run(words, input=PRIZE, capture_output=True).stderr.decode().split()
    assert "numpy" in imported
    assert not {"joblib", "rich", "sqlite3"} & set(imported)
