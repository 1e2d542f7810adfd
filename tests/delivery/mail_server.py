"""The mail server of docs/server-recipe.md, on loopback and in a scratch folder.

Only paths, ports and the name of the mail's owner differ from what is printed. Neither Postfix
nor Exim is given a way to send mail anywhere but to this Dovecot.
"""

import grp
import imaplib
import os
import re
import shlex
import shutil
import signal
import smtplib
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests.delivery.clients import PATIENCE, until
from tests.support import ROOT, Spamnb, files_in, need, program, saved

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
GROUP = grp.getgrgid(NOBODY).gr_name
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# Debian cannot install Exim beside Postfix, so .ci/run unpacks it here.
EXIM = ROOT / "build/exim/usr/sbin/exim4"

DOVECOT = """
base_dir = /run/dovecot
state_dir = /run/dovecot-state
log_path = {root}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl = no
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
}}
namespace inbox {{
  inbox = yes
}}
"""
DOVECOT_USERS = {
    "2.3": """
mail_location = maildir:~/Maildir
passdb {
  driver = static
  args = password=pw
}
userdb {
  driver = static
  args = uid=65534 gid=65534 home=/var/vmail/%u
}
""",
    "2.4": """dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
passdb static {
  password = pw
}
userdb static {
  fields {
    uid = 65534
    gid = 65534
    home = /var/vmail/%{user}
  }
}
""",
}
POSTFIX = """
compatibility_level = 3.6
queue_directory = /var/spool/postfix
data_directory = {root}/postfix/data
maillog_file_prefixes = {root}
maillog_file = {root}/postfix.log
myhostname = mx.example.com
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.1
in_flow_delay = 0
mydestination =
alias_maps =
default_transport = discard
relay_transport = discard
local_transport = discard
virtual_mailbox_domains = example.com
virtual_alias_maps = inline:{{ {{ team@example.com = team@example.com, member@example.com }} }}
"""
POSTFIX_SERVICES = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
discard unix - - n - - discard
retry unix - - n - - error
lmtp unix - - n - - lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
EXIM_SETTINGS = """
exim_user = 65534
exim_group = 65534
exim_path = {root}/exim4
spool_directory = {root}/exim
log_file_path = {root}/exim/%s.log
primary_hostname = mx.example.com
keep_environment =
acl_smtp_rcpt = accept
acl_smtp_data = data
{main}
begin acl
data:
{data}
accept
begin routers
users:
  driver = accept
  transport = dovecot
begin transports
{transport}
"""


def recipes_in(page):
    """By the title after each block's three backticks."""
    return dict(re.findall(r"(?ms)^```(\S.*?)\n(.*?)^```", (ROOT / "docs" / page).read_text()))


def files_of(name):
    """The top files and folders of an installed package, and of all that it needs."""
    package = distribution(name)
    tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
    yield from (Path(package.locate_file(top)) for top in tops)
    for needed in map(Requirement, package.requires or []):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            yield from files_of(needed.name)


def command_for_nobody(folder):
    """Dovecot will not run as root, and root's Python is often out of others' reach."""
    python = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    need(python.exists(), str(python))
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for source in {ROOT / "spamnb", *files_of("spamnb")}:
        if source.suffix != ".pth":
            (shutil.copytree if source.is_dir() else shutil.copy)(source, packages / source.name)
    text = f"#!{folder}/bin/python\nfrom spamnb.cli.entry import main\nmain()\n"
    saved(folder / "bin/spamnb", text).chmod(0o755)
    return folder / "bin/spamnb"


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class MailServer:
    def __init__(self, root, command, by_spamc=False, with_exim=False):
        self.root, self.command, self.with_exim = root, command, with_exim
        self.recipes = recipes_in("server-recipe.md")
        self.smtp_port, self.imap_port, self.filter_port = free_ports(3)
        self.processes = {}
        self.base = Spamnb(root / "var/lib/spamnb/base.joblib")
        root.chmod(0o755)
        for folder in ("var/vmail", "run/spamnb", "exim"):
            (root / folder).mkdir(parents=True)
            os.chown(root / folder, NOBODY, NOBODY)
        for name in ("spamnb-filter", "spamnb-learn"):
            self.install(name, f"sh {name}" + " by spamc" * by_spamc)
        for name in ("spamnb.sieve", "learn-spam.sieve", "learn-ham.sieve"):
            self.install(name, f"sieve {name}")

    def install(self, name, title):
        return saved(self.root / "usr/lib/dovecot/sieve" / name, self.recipe(title))

    def moved_here(self, text):
        text = re.sub(r"(?<![\w/])/(var/|run/|usr/lib/dovecot/sieve)", rf"{self.root}/\1", text)
        text = text.replace("7830", str(self.filter_port))
        text = text.replace("-g vmail", f"-g {GROUP}").replace(" vmail ", " nobody ")
        return text.replace("/usr/local/bin/spamnb", str(self.command))

    def recipe(self, title):
        return self.moved_here(self.recipes[title])

    def shell(self, script, **options):
        options |= {"cwd": self.root, "env": {"PATH": PATH}, "timeout": 10 * PATIENCE}
        done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def logs(self):
        return "\n".join(log.read_text(errors="replace") for log in self.root.glob("**/*.log"))

    def start(self, name, words, is_ready, **options):
        with (self.root / f"{name}.log").open("ab") as log:
            options |= {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": "/"}
            process = subprocess.Popen(words, start_new_session=True, env={"PATH": PATH}, **options)
        self.processes[name] = process
        until(lambda: process.poll() is not None or is_ready(), self.logs)
        assert process.poll() is None, self.logs()

    def stop(self, name):
        process = self.processes.pop(name)
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def start_service(self, name, *more):
        (command,) = re.findall(r"ExecStart=(.*)", self.recipe(f"ini {name}.service"))
        assert "%" not in command.replace("%%", "")
        words = shlex.split(command.replace("%%", "%"))
        words = [word for word in words if not (self.with_exim and word == "--milter")]
        log = saved(self.root / f"{name}.log", "")
        self.start(name, [*words, *more], lambda: "serving" in log.read_text(), **AS_NOBODY)

    def start_postfix(self):
        settings = self.root / "postfix"
        main = self.moved_here(
            POSTFIX + self.recipes["ini main.cf"].replace("{", "{{").replace("}", "}}")
        )
        saved(settings / "main.cf", main.format(root=self.root))
        saved(settings / "master.cf", POSTFIX_SERVICES.format(port=self.smtp_port))
        for file in settings.iterdir():
            os.utime(file, (0, 0))  # Postfix waits until a fresh file has cooled
        (self.root / "var/spool/postfix").mkdir(parents=True)
        self.shell(f"{program('postfix')} -c {settings} check")
        daemons = self.shell(f"postconf -c {settings} -h daemon_directory").strip()
        words = [f"{daemons}/master", "-d", "-c", settings]
        self.start("postfix", words, lambda: is_listening(self.smtp_port))

    def prepare_exim(self):
        need(EXIM.exists(), "Exim, as .ci/run unpacks it")
        shutil.copyfile(EXIM, self.root / "exim4")
        (self.root / "exim4").chmod(0o755)
        parts = {name: self.recipe(f"exim {name}") for name in ("main", "data", "transport")}
        saved(self.root / "exim.conf", EXIM_SETTINGS.format(root=self.root, **parts))

    def start_dovecot(self):
        version = self.shell(f"{program('dovecot')} --version")[:3]
        recipe = self.recipes["dovecot both"] + self.recipes[f"dovecot {version}"]
        if self.with_exim:
            recipe = recipe.replace("/var/spool/postfix/private/dovecot-", "/run/dovecot/exim-")
            recipe = recipe.replace("user = postfix", "user = nobody")
        own = DOVECOT.format(root=self.root, port=self.imap_port)
        text = self.moved_here(DOVECOT_USERS[version] + own + recipe)
        settings = saved(self.root / "dovecot.conf", text)
        words = ["dovecot", "-F", "-c", settings]
        self.start("dovecot", words, lambda: is_listening(self.imap_port))
        assert not self.shell(self.recipe("sh compile").replace("sievec", f"sievec -c {settings}"))

    def send(self, message, to, client=None):
        message = re.sub(rb"\r?\n", b"\r\n", message)
        if self.with_exim:  # -bs is SMTP on standard input, and -odi delivers before it ends
            envelope = f"HELO client\r\nMAIL FROM:<a@example.net>\r\nRCPT TO:<{to}>\r\nDATA\r\n"
            words = [self.root / "exim4", "-C", self.root / "exim.conf", "-bs", "-odi"]
            data = envelope.encode() + message + b".\r\nQUIT\r\n"
            done = subprocess.run(words, input=data, capture_output=True, **AS_NOBODY)
            assert b"250 OK id=" in done.stdout, done
            return
        with smtplib.SMTP("127.0.0.1", self.smtp_port, "client.example.net", PATIENCE) as smtp:
            if client:
                smtp.ehlo()
                assert smtp.docmd("XCLIENT", f"NAME={client.name} ADDR={client.address}")[0] == 220
                smtp.ehlo(client.name)
            smtp.sendmail(client.sender if client else "a@example.net", [to], message)

    def maildir(self, user):
        return self.root / "var/vmail" / user / "Maildir"

    def model(self, user):
        return Spamnb(self.root / "var/vmail" / user / "spamnb/model.joblib")

    def mail_of(self, user):
        return files_in(self.maildir(user)) + files_in(self.maildir(user) / ".Junk")

    def deliver(self, message, user, to=None):
        """The folder that it arrives in, the verdicts in its header, and its text."""
        before = set(self.mail_of(user))
        self.send(message, to or user)
        (file,) = until(lambda: set(self.mail_of(user)) - before, self.logs)
        text = file.read_bytes()
        verdicts = re.findall(r"(?im)^X-Spamnb\s*: (\w+)", text.decode(errors="replace"))
        return "Junk" if ".Junk" in file.parts else "INBOX", verdicts, text

    @contextmanager
    def imap(self, user):
        with imaplib.IMAP4("127.0.0.1", self.imap_port, PATIENCE) as imap:
            imap.login(user, "pw")
            yield imap

    def move_last(self, user, source, target):
        with self.imap(user) as imap:
            imap.create(target)
            imap.select(source)
            assert imap.uid("MOVE", "*", target)[0] == "OK"

    def cron(self):
        said = self.shell(self.recipe("crontab accounts").split(None, 5)[5], **AS_NOBODY)
        assert not said, said
