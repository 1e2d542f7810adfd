import csv
import gzip
import io
import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.support import COMMAND, CORPORA, MEETING, PRIZE, folder, mail, mails, mbox, saved

ESCAPES = "\x1b]0;owned\x07 \x9b2J \u202e [bold]"


def on_a_terminal(words):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "100"}
    environment.pop("NO_COLOR", None)
    with subprocess.Popen(words, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_one_line_a_message_in_order(sample):
    rows = [line.split("\t") for line in sample("classify", CORPORA / "try").out.splitlines()]
    assert [row[2] for row in rows] == sorted(map(str, (CORPORA / "try").iterdir()))
    assert [row[0] for row in rows] == ["spam", "ham", "spam", "spam", "ham"]


def test_exit_status(sample, spamnb):
    sample("classify", "--exit-status", stdin=PRIZE, status=0)
    sample("classify", "--exit-status", stdin=MEETING, status=1)
    sample("classify", "--exit-status", "--spam-threshold", 1, stdin=PRIZE, status=2)
    for arguments in ([CORPORA / "try"], ["nowhere"], ["--wrong"], []):
        sample("classify", "--exit-status", *arguments, status=3)
    spamnb("classify", "--exit-status", stdin=PRIZE, status=3)


def test_a_sender_cannot_turn_the_exit_status_into_an_error(sample):
    sample("classify", "--exit-status", stdin=mbox([PRIZE, PRIZE]), status=0)


def test_too_little_training_calls_nothing_spam(spamnb, tmp_path):
    assert "spamnb train" in spamnb("classify", stdin=PRIZE, status=66).err
    (spam,), (ham,) = mails("spam", 1, 99), mails("ham", 1, 99)

    def verdicts():
        return [row["verdict"] for row in spamnb.rows("classify", stdin=mbox([spam, ham]))]

    spamnb("train", "--spam", folder(tmp_path / "s", mails("spam", 30)))
    assert verdicts() == ["unsure", "unsure"]
    spamnb("train", "--ham", folder(tmp_path / "h", mails("ham", 19)))
    assert verdicts() == ["unsure", "ham"]
    spamnb("train", "--plain")
    assert verdicts() == ["spam", "ham"]
    assert spamnb("classify", "--passthrough", stdin=spam).out.startswith("X-Spamnb: unsure")
    spamnb("train", "--no-plain", "--ham", "-", stdin=MEETING)
    assert verdicts() == ["spam", "ham"]


def test_lines_are_answered_as_they_arrive(sample, tmp_path):
    lines = ["claim your prize now", "", "Subject: see you at the meeting"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(sample.words("classify", "--lines"), **pipes) as run:
        live = []
        for line in lines:
            print(line, file=run.stdin)
            live.append(run.stdout.readline().split("\t")[:2])
    path = saved(tmp_path / "lines.txt", "\r\n".join(lines).encode("utf-16"))
    assert [
        row.split("\t")[:2] for row in sample("classify", "--lines", path).out.splitlines()
    ] == live


def test_csv_keeps_columns_and_runs_no_formula(sample, tmp_path):
    path = saved(tmp_path / "t.csv", 'id;text\n-1;=HYPERLINK("x")\n2;" @SUM(A1), again"\n')
    rows = list(csv.reader(io.StringIO(sample("classify", "--csv", path).out)))
    assert rows[0] == ["id", "text", "verdict", "probability"]
    assert [row[:2] for row in rows[1:]] == [
        ["-1", '\'=HYPERLINK("x")'],
        ["2", "' @SUM(A1), again"],
    ]


def test_a_closed_pipe_ends_quietly(sample, many):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(sample.words("classify", many, many), **pipes) as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == b""


def test_a_failed_write_is_an_error(sample):
    with open("/dev/full", "wb") as full:
        assert subprocess.run(sample.words("classify"), input=PRIZE, stdout=full).returncode == 74


def test_explain_shows_each_part_of_the_sum(sample):
    text = sample("explain", "--top", 3, stdin=PRIZE).out
    assert "\x1b" not in text
    weights = [float(number) for number in re.findall(r"(?m)^ +([+-][\d.]+) ", text)]
    listed, (shown, rest, bias, total), parts = weights[:6], weights[6:10], weights[10:]
    assert sum(listed) == pytest.approx(shown, abs=0.04)
    assert shown + rest + bias == pytest.approx(total, abs=0.02)
    assert sum(parts) + bias == pytest.approx(total, abs=0.04)
    assert re.search(r"\d+ spam and \d+ ham", text)


@pytest.mark.parametrize(
    "command",
    [
        ["classify"],
        ["classify", "--csv"],
        ["classify", "--only", "spam"],
        ["explain"],
        ["evaluate", "--ham"],
    ],
)
def test_mail_cannot_drive_the_terminal(sample, tmp_path, command):
    message = PRIZE.replace(b"Subject: ", f"Subject: {ESCAPES} ".encode()) + ESCAPES.encode()
    path = saved(tmp_path / f"a{ESCAPES}\n".replace("/", ""), message)
    shown = on_a_terminal(sample.words(*command, path))
    assert "owned" in shown
    # On a slow machine a progress bar is drawn too, which hides the cursor and clears its line.
    ours = r"\x1b\[(?:[\d;]*m|\?25[hl]|2K|1A)|[\r\n\t]"
    assert re.sub(ours, "", shown).isprintable()


@pytest.mark.parametrize("top", [0, 3])
def test_explain_shows_the_strongest_of_the_tokens_that_json_lists(sample, top):
    source = CORPORA / "try/disguised.eml"
    tokens = sample.json("explain", source)["tokens"]
    shown = [own for own in tokens if own["log_odds"] > 0][:top]
    shown += [own for own in tokens if own["log_odds"] < 0][:top]
    rest = sum(own["log_odds"] for own in tokens if own not in shown)
    lines = sample("explain", "--top", top, source).out.splitlines()
    rows = [line for line in lines if "spam and" in line]
    assert len(rows) == len(shown) == 2 * top
    assert all(f"  {own['token']}  " in row for own, row in zip(shown, rows, strict=True))
    assert f"{rest:+.2f}  {len(tokens) - len(shown)} other tokens" in map(str.strip, lines)


def test_explain_shades_the_text_on_a_terminal(sample):
    shown = on_a_terminal(sample.words("explain", CORPORA / "try/prize.eml"))
    assert re.search(r"\x1b\[30;48;[\d;]+m\w+", shown)


def test_info_lists_telling_tokens(spamnb, tmp_path):
    for label, word in (("spam", "jackpot"), ("ham", "agenda")):
        spamnb(
            "train",
            f"--{label}",
            folder(tmp_path / label, [mail(f"{word} x{n}") for n in range(25)]),
        )
    facts = spamnb.json("info", "--top", 2)
    assert facts["labels"] == {"ham": 25, "spam": 25}
    assert {own["label"] for own in facts["top_tokens"] if own["token"] == "jackpot"} == {"spam"}
    assert "more ham" in spamnb("info", "--top", 2).out


def test_shell_completion():
    asking = {"_SPAMNB_COMPLETE": "bash_complete", "COMP_WORDS": "spamnb train --spam x --de"}
    done = subprocess.run([COMMAND], env=asking | {"COMP_CWORD": "4"}, capture_output=True)
    assert done.stdout == b"plain,--defer\n"


def test_csv_takes_a_piped_table_as_one_and_mail_as_mail(sample):
    assert len(sample("classify", "--csv", stdin="text\nwin now\nsee you\n").out.splitlines()) == 3
    assert sample("classify", "--csv", stdin=PRIZE).out.split()[1].startswith("'-,spam")


@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "gzip"])
def test_piped_lines_are_read_as_a_file_of_them_is(sample, form):
    text = "claim your prize now\nsee you at the café\n"
    data = gzip.compress(text.encode()) if form == "gzip" else text.encode(form)
    words = ("classify", "--lines", "--csv")
    assert sample(*words, stdin=data).out == sample(*words, stdin=text).out


def test_the_exit_status_of_lines_is_that_of_one_line(sample):
    words = ("classify", "--lines", "--exit-status")
    assert sample(*words, stdin="Subject: the meeting agenda\n", status=1).out.endswith("-:1\n")
    assert "exactly one" in sample(*words, stdin="win cash\nagenda\n", status=3).err


@pytest.mark.parametrize("source", [CORPORA / "try", "id:0123abcd", "imap://me@127.0.0.1:1/Junk"])
def test_only_a_file_has_lines(sample, source):
    assert "leave it out" in sample("classify", "--lines", source, status=64).err
