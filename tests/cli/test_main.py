import os
import subprocess

import pytest

from tests.support import COMMAND, CORPORA, MEETING, PRIZE, maildir


def test_the_help_cuts_no_summary_short():
    text = subprocess.check_output([COMMAND, "--help"], text=True)
    commands = " ".join(text.partition("Commands:")[2].split())
    assert "..." not in commands and "learn from your moves until stopped." in commands


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["watch", "--maildir", "Maildir"], "as in `spamnb watch ACCOUNT`"),
        (["sort", "--imap", "Maildir"], "as in `spamnb sort ACCOUNT`"),
        (["review", "extra"], "(extra). See `spamnb review --help`"),
        (["undo", "last"], "is not a valid integer. See"),
    ],
)
def test_a_wrong_call_gets_its_cause_and_its_fix(spamnb, arguments, words):
    assert words in spamnb(*arguments, status=64).err


def test_a_dry_sort_says_when_it_finds_nothing(trained, tmp_path):
    inbox = maildir(tmp_path / "Maildir", unread=[MEETING])
    maildir(inbox / ".Junk")
    assert "no unread mail would be moved" in trained("sort", "--dry-run", inbox).err
    assert trained("sort", inbox).err == ""


@pytest.mark.parametrize(
    "words",
    [
        ["classify", "--lines", "{}"],
        ["classify", "--files-from={}"],
        ["sort", "Maildir", "{}"],
        ["undo", "{}"],
        ["review", "{}"],
    ],
)
def test_a_password_is_not_printed_where_an_address_has_no_place(sample, words):
    words = [word.format("imap://me:secret@127.0.0.1:1") for word in words]
    error = sample(*words, status=64).err
    assert "holds a password" in error and "secret" not in error


@pytest.mark.parametrize("start", ["imaps:/", "imaps:", "imasp://", "https://"])
def test_a_password_is_not_printed_from_a_mistyped_address(sample, start):
    assert "secret" not in sample("classify", f"{start}me:secret@127.0.0.1:1", status=64).err


@pytest.mark.parametrize(("day", "status"), [("0001", 0), ("9999-12-31", 66)])
def test_since_takes_any_date(spamnb, day, status):
    spamnb("train", "--since", day, "--spam", CORPORA / "spam.mbox", status=status)


def test_a_dry_run_does_not_advise_undoing_the_run_before(spamnb):
    forward = b"Subject: Fwd\nContent-Type: message/rfc822\n\n" + PRIZE
    advice = spamnb("train", "--dry-run", "--spam", "-", stdin=forward).err
    assert "--attached" in advice and "undo" not in advice


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["serve", "--socket", ""], "'--socket': it is empty"),
        (["serve", "--host", ""], "'--host': it is empty"),
        (["classify", "--only", ""], "'--only': it is empty"),
        (["evaluate", "--report", ""], "'--report': it is empty"),
        (["evaluate", "--report", "/"], "is a folder"),
        (["train", "-m", "", "--spam", "-"], "'--model': it is empty"),
        (["train", "--maildir", "Maildir", "--expire", "nan"], "a number of days"),
        (["serve", "--socket-mode", "rw"], "give a mode such as 660"),
    ],
)
def test_an_unusable_value_is_refused(spamnb, arguments, words):
    assert words in spamnb(*arguments, status=64).err


@pytest.mark.parametrize("words", [["classify"], ["classify", "--lines"], ["train", "--spam"]])
def test_an_empty_source_is_called_so(trained, words):
    assert "name is empty" in trained(*words, "", status=66).err


@pytest.mark.parametrize(
    ("stream", "words"),
    [(0, ["--lines"]), (0, ["--files-from", "-"]), (1, [CORPORA / "try"])],
)
def test_a_closed_stream_is_no_bug(sample, stream, words):
    assert sample("classify", *words, preexec_fn=lambda: os.close(stream)).err == ""


def test_a_list_of_paths_with_nuls_is_explained(sample):
    listing = f"{CORPORA}/spam.mbox\0{CORPORA}/ham.mbox\0"
    assert (
        "one path a line" in sample("classify", "--files-from", "-", stdin=listing, status=65).err
    )
