"""The recipes of docs/recipes.md, as it prints them, through the real programs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import (
    COMMAND,
    MEETING,
    PRIZE,
    ROOT,
    Spamnb,
    files_in,
    maildir,
    need,
    program,
    saved,
)

RECIPES = dict(re.findall(r"(?ms)^```(\S.*?)\n(.*?)^```", (ROOT / "docs/recipes.md").read_text()))
NOBODY = 65534
IS_ROOT = os.geteuid() == 0
PACKAGES = "spamnb numpy click joblib cloudpickle selectolax chardetng_py backports".split()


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


def command_for_nobody(folder):
    """Dovecot will not run as root, and root's Python is often out of others' reach."""
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    need(python.exists(), str(python))
    for spec in filter(None, map(find_spec, PACKAGES)):
        package = Path(next(iter(spec.submodule_search_locations)))
        for source in filter(Path.exists, (package, package.with_suffix(".libs"))):
            shutil.copytree(source, folder / source.name)
    script = saved(folder / "run", f"#!{python}\nfrom spamnb.cli.entry import main\nmain()\n")
    script.chmod(0o755)
    return script


class Dovecot:
    def __init__(self, root):
        self.root, self.home = root, root / "vmail/user"
        self.inbox = maildir(self.home / "Maildir")
        self.junk, self.trash = maildir(self.inbox / ".Junk"), maildir(self.inbox / ".Trash")
        self.command = command_for_nobody(root / "lib") if IS_ROOT else COMMAND
        for title in RECIPES:
            if title.startswith(("sh spamnb-", "sieve ")):
                saved(root / "sieve" / title.split()[1], self.recipe(title)).chmod(0o755)
        own = f"base_dir = {root}/run\nstats_writer_socket_path =\nssl = no\n"
        own += f"mail_location = maildir:{self.inbox}\n"
        self.settings = saved(root / "dovecot.conf", own + self.recipe("dovecot"))

    def recipe(self, title):
        text = RECIPES[title].replace("/usr/local/bin/spamnb", str(self.command))
        return text.replace("/usr/lib/dovecot", str(self.root)).replace("/var", str(self.root))

    def as_mail_user(self):
        options = {
            "env": {"HOME": str(self.home), "USER": "user", "PATH": os.defpath},
            "cwd": self.root,
        }
        if not IS_ROOT:
            return options
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.root], check=True)
        return options | {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def deliver(self, message):
        need(os.path.exists("/usr/lib/dovecot/dovecot-lda"), "dovecot-sieve")
        words = ["/usr/lib/dovecot/dovecot-lda", "-c", self.settings, "-o", "mail_plugins=sieve"]
        subprocess.run(words, input=message, check=True, **self.as_mail_user())

    def move_first(self, source, target):
        need(os.path.exists("/usr/lib/dovecot/imap"), "dovecot-imapd")
        words = ["/usr/lib/dovecot/imap", "-c", self.settings]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen(words, **pipes, **self.as_mail_user()) as imap:
            for order in (f"SELECT {source}", f"MOVE 1 {target}", "LOGOUT"):
                imap.stdin.write(f"a {order}\r\n")
                assert next(line for line in imap.stdout if line.startswith("a ")).startswith(
                    "a OK"
                )
        cron(self.recipe("crontab sieve"), **self.as_mail_user())


@pytest.fixture
def dovecot():
    with tempfile.TemporaryDirectory() as root:
        yield Dovecot(Path(root))


def test_sieve_filters(dovecot, sample):
    spamnb = sample.copied_to(dovecot.home / "spamnb/model.joblib")
    dovecot.deliver(PRIZE)
    dovecot.deliver(MEETING)
    spamnb.model.write_bytes(b"damaged")
    dovecot.deliver(PRIZE)
    assert (verdicts(dovecot.inbox), verdicts(dovecot.junk)) == (["", "ham"], ["spam"])


def test_sieve_learns_on_a_move(dovecot):
    spamnb = Spamnb(dovecot.home / "spamnb/model.joblib")
    dovecot.deliver(PRIZE)
    for source, target, label in [
        ("INBOX", "Junk", "spam"),
        ("Junk", "INBOX", "ham"),
        ("INBOX", "Junk", "spam"),
        ("Junk", "Trash", "spam"),
    ]:
        dovecot.move_first(source, target)
        assert spamnb.labels() == {label: 1}
    assert verdicts(dovecot.trash) == ["unsure"]
