"""The recipes of docs/recipes.md, as it prints them, through the real programs."""

import os
import pty
import re
import select
import subprocess

import pytest

from tests.delivery.clients import until
from tests.delivery.mail_server import recipes_in
from tests.support import COMMAND, MEETING, PRIZE, Spamnb, files_in, maildir, mails, program, saved

RECIPES = recipes_in("recipes.md")


def verdicts(folder):
    texts = [path.read_bytes() for path in files_in(folder)]
    assert all(text.strip().endswith((PRIZE.strip(), MEETING.strip())) for text in texts)
    return sorted(b"".join(re.findall(rb"(?m)^X-Spamnb: (\w+)", text)).decode() for text in texts)


@pytest.fixture
def home(tmp_path):
    maildir(maildir(tmp_path / "home/Maildir") / ".Junk")
    (tmp_path / "home/.local/bin").mkdir(parents=True)
    (tmp_path / "home/.local/bin/spamnb").symlink_to(COMMAND)
    return tmp_path / "home"


def procmail(home):
    rules = saved(home / "rc", f"SHELL=/bin/sh\nHOME={home}\n{RECIPES['procmail']}")
    return [
        program("procmail"),
        "-m",
        f"DEFAULT={home}/Maildir/",
        f"ORGMAIL={home}/Maildir/",
        rules,
    ]


def maildrop(home):
    text = f'SHELL="/bin/sh"\nHOME="{home}"\n{RECIPES["maildrop"]}to "{home}/Maildir/"\n'
    saved(home / "rc", text).chmod(0o600)
    return [program("maildrop"), home / "rc"]


@pytest.mark.parametrize("agent", [procmail, maildrop])
def test_delivery(agent, home, sample):
    def deliver(message):
        subprocess.run(agent(home), input=message, check=True, env={"PATH": os.defpath})

    deliver(PRIZE)
    spamnb = sample.copied_to(home / ".local/share/spamnb/model.joblib")
    deliver(b"X-Spamnb: ham\n" + PRIZE)
    deliver(b"X-Spamnb: spam\n" + MEETING)
    spamnb.model.write_bytes(b"damaged")
    deliver(PRIZE)
    assert verdicts(home / "Maildir") == ["", "ham", "unsure"]
    assert verdicts(home / "Maildir/.Junk") == ["spam"]


def cron(line, **options):
    done = subprocess.run(["sh", "-c", line.split(None, 5)[5]], capture_output=True, **options)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_cron(home):
    maildir(home / "Maildir", read=[MEETING])
    maildir(home / "Maildir/.Junk", unread=[PRIZE])
    cron(RECIPES["crontab maildir"], env={"HOME": str(home)})
    assert Spamnb(home / ".local/share/spamnb/model.joblib").labels() == {"ham": 1, "spam": 1}


def run(home, script):
    environment = {"HOME": str(home), "PATH": os.defpath}
    done = subprocess.run(["sh", "-ec", script], capture_output=True, env=environment, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def own_model(home):
    return Spamnb(home / ".local/share/spamnb/model.joblib")


def hold(folder, message):
    return sum(message in file.read_bytes() for file in files_in(folder))


@pytest.mark.recipes
def test_notmuch(home):
    program("notmuch")
    inbox, junk = home / "Maildir", home / "Maildir/.Junk"
    for hook in ("pre-new", "post-new"):
        saved(inbox / ".notmuch/hooks" / hook, RECIPES[f"sh {hook}"]).chmod(0o755)
    saved(home / ".notmuch-config", f"[database]\npath={inbox}\n[search]\nexclude_tags=spam\n")
    run(home, "notmuch new")  # with no mail and no model
    maildir(inbox, read=mails("ham", 30))
    maildir(junk, read=mails("spam", 30))
    maildir(inbox / ".Sent", read=mails("ham", 1, 30))
    maildir(inbox / ".Trash", read=mails("spam", 1, 30))
    (spam,), (ham,) = mails("spam", 1, 40), mails("ham", 1, 40)
    maildir(inbox, unread=[spam, ham])

    def after(order):
        run(home, f"{order}; notmuch new; notmuch new")
        search = "notmuch search --exclude=false --output=tags"
        tags = [run(home, f"{search} {word}").split() for word in ("refspam40", "refham40")]
        return tags, hold(junk, spam), hold(junk, ham), own_model(home).labels()

    in_junk, in_inbox = ["spam", "unread"], ["inbox", "unread"]
    assert after("true") == ([in_junk, in_inbox], 1, 0, {"ham": 30, "spam": 30})
    swap = "notmuch tag +ham refspam40; notmuch tag +spam refham40"
    assert after(swap) == ([in_inbox, in_junk], 0, 1, {"ham": 31, "spam": 31})
    back = "notmuch tag +spam refspam40; notmuch tag +ham refham40"
    assert after(back) == ([in_junk, in_inbox], 1, 0, {"ham": 31, "spam": 31})


def in_mutt(home, folder, *steps):
    """Each step is the keys to press, and what the screen then shows."""
    saved(home / ".muttrc", RECIPES["muttrc"] + "set wait_key=no confirmappend=no delete=yes\n")
    screen, terminal = pty.openpty()
    environment = {"HOME": str(home), "PATH": f"{home}/.local/bin:{os.defpath}", "TERM": "vt100"}
    words = ["setsid", "--ctty", program("mutt"), "-n", "-f", folder]
    program("less")
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shown = bytearray()

    def read():
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return shown

    with subprocess.Popen(words, env=environment, **ends) as mutt:
        try:
            for keys, expected in [(b"", b"Msgs:"), *steps]:
                shown.clear()
                os.write(screen, keys)
                until(lambda expected=expected: expected in read(), shown.decode)
            os.write(screen, b"q")
            until(lambda: read() and mutt.poll() is not None, shown.decode)
        finally:
            mutt.kill()
            os.close(screen)
            os.close(terminal)


@pytest.mark.recipes
def test_mutt(home, sample):
    inbox, junk = maildir(home / "Maildir", read=[PRIZE]), home / "Maildir/.Junk"
    model = sample.copied_to(own_model(home).model)
    in_mutt(
        home, inbox, (b"E", b"Toward spam"), (b"G", b"(END)"), (b"q", b"Msgs:"), (b"S", b"Del:1")
    )
    assert (len(files_in(inbox)), len(files_in(junk))) == (0, 1)
    assert model.labels() == {"ham": 60, "spam": 61} and not (inbox / "Junk").exists()
    in_mutt(home, junk, (b"H", b"Del:1"))
    assert (len(files_in(inbox)), len(files_in(junk))) == (1, 0)
    run(home, RECIPES["crontab maildir"].split(None, 5)[5])  # mutt's copy is still the same mail
    assert model.labels() == {"ham": 61, "spam": 60}
