"""A real Dovecot in a scratch folder, on loopback ports, with an authority made for it."""

import grp
import imaplib
import os
import pwd
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from imapclient import IMAPClient

from tests.support import program

PASSWORD = "open sesame"
ODD_PASSWORD = 'gehéim "\\ {3}'
OWNER = pwd.getpwuid(os.getuid() or 65534)
# An account's domain chooses what the server offers it.
KINDS = {  # a tab stands for a space
    "full": [],
    "uidplus": ["imap_capability=IMAP4rev1\tUIDPLUS"],
    "bare": ["imap_capability=IMAP4rev1"],
    "quota": ["quota_rule=*:messages=2", "imap_capability=IMAP4rev1\tUIDPLUS"],
    "dotted": [
        "namespace/inbox/separator=.",
        "namespace/inbox/prefix=INBOX.",
        "namespace/inbox/mailbox/Junk/auto=no",
    ],
}
SETTINGS = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.key
default_internal_user = {owner.pw_name}
default_login_user = {owner.pw_name}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
mail_plugins = quota
mail_max_userip_connections = 100
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
plugin {{
  quota = count:quota
  quota_vsizes = yes
}}
passdb {{
  driver = passwd-file
  args = username_format=%n {root}/passwords
}}
passdb {{
  driver = passwd-file
  args = username_format=%d {root}/kinds
}}
userdb {{
  driver = passwd-file
  args = username_format=%d {root}/kinds
  default_fields = uid={owner.pw_uid} gid={owner.pw_gid} home={root}/home/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Junk {{
    auto = create
    special_use = \\Junk
  }}
  mailbox Oddments {{
    special_use = \\Trash
  }}
  mailbox Everything {{
    special_use = \\All
  }}
  mailbox Starred {{
    special_use = \\Flagged
  }}
}}
"""
NUMBERS = count()


def free_ports(number):
    with ExitStack() as held:
        sockets = [
            held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(number)
        ]
        return [own.getsockname()[1] for own in sockets]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return result


def make_certificates(root):
    """The server's is for `localhost` alone."""
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    for words in (
        "-subj /CN=authority -keyout authority.key -out authority.pem"
        " -addext keyUsage=critical,keyCertSign",
        "-subj /CN=localhost -keyout server.key -out server.pem -CA authority.pem"
        " -CAkey authority.key -addext subjectAltName=DNS:localhost"
        " -addext basicConstraints=CA:false",
    ):
        command = [program("openssl"), *new.split(), *words.split()]
        subprocess.run(command, cwd=root, check=True, capture_output=True)


class Dovecot:
    def __init__(self, root):
        self.root, self.authority = root, root / "authority.pem"
        self.port, self.tls_port = free_ports(2)

    def account(self, kind="full", name=None):
        return Mailbox(self, f"{name or f'user{next(NUMBERS)}'}@{kind}")

    def configure(self):
        root = self.root
        root.chmod(0o755)
        make_certificates(root)
        (root / "home").mkdir()
        os.chown(root / "home", OWNER.pw_uid, OWNER.pw_gid)
        (root / "passwords").write_text(f"odd:{{PLAIN}}{ODD_PASSWORD}\n")
        rows = [
            f"{kind}:{{PLAIN}}{PASSWORD}::::::{' '.join(f'userdb_{own}' for own in fields)}\n"
            for kind, fields in KINDS.items()
        ]
        (root / "kinds").write_text("".join(rows))
        group = grp.getgrgid(OWNER.pw_gid).gr_name
        return SETTINGS.format(owner=OWNER, group=group, **vars(self))


@contextmanager
def running_dovecot():
    """Not under pytest's own folder, which Dovecot's users cannot enter."""
    with tempfile.TemporaryDirectory(prefix="dovecot") as root:
        dovecot = Dovecot(Path(root))
        (settings := Path(root, "dovecot.conf")).write_text(dovecot.configure())
        with subprocess.Popen([program("dovecot"), "-F", "-c", settings]) as process:
            try:
                until(lambda: process.poll() is not None or is_listening(dovecot.port))
                assert process.poll() is None, Path(root, "log").read_text()
                yield dovecot
            finally:
                process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


class Mailbox:
    """One account, as its user's mail program sees it."""

    def __init__(self, dovecot, user):
        self.dovecot, self.user = dovecot, user
        self.url = self.url_at(dovecot.port)
        self.tls_url = f"imaps://{user}@localhost:{dovecot.tls_port}"
        self.maildir = dovecot.root / "home" / user / "Maildir"

    def url_at(self, port):
        return f"imap://{self.user}@127.0.0.1:{port}"

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.dovecot.port, ssl=False, timeout=60) as client:
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            client.login(self.user, PASSWORD)
            yield client

    def add(self, folder, mails=(), flags="", date=None):
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            if mails:
                crlf = [imaplib.MapCRLF.sub(b"\r\n", mail) for mail in mails]
                more = {"flags": flags.split()} | ({"date": date} if date else {})
                client._cached_capabilities = (b"MULTIAPPEND", b"LITERAL+")  # hidden, but there
                client.multiappend(folder, [{"msg": mail, **more} for mail in crlf])

    def contents(self, folder):
        """By UID, each mail and its flags."""
        with self.client() as client:
            client.select_folder(folder, readonly=True)
            found = client.fetch(client.search(), ["FLAGS", "BODY.PEEK[]"])
        return {
            uid: (own[b"BODY[]"].replace(b"\r\n", b"\n"), set(own[b"FLAGS"]) - {b"\\Recent"})
            for uid, own in found.items()
        }

    def mails(self, folder):
        return [mail for mail, flags in self.contents(folder).values() if b"\\Deleted" not in flags]

    def command(self, folder, mail, verb, *words):
        """A UID command on one mail, whatever the server is set to offer."""
        uid = next(uid for uid, (own, _) in self.contents(folder).items() if own == mail)
        with self.client() as client:
            client.select_folder(folder)
            assert client._imap.uid(verb, str(uid), *words)[0] == "OK"

    def move(self, mail, source, target):
        self.command(source, mail, "MOVE", target)

    def flag(self, mail, folder, flag):
        self.command(folder, mail, "STORE", "+FLAGS", f"({flag})")

    def renumber(self, folder):
        """A new UIDVALIDITY, as after a restore. Dovecot drops the clients that have it open."""
        words = ["mailbox", "update", "-u", self.user, "--uid-validity", str(next(NUMBERS) + 1)]
        settings = self.dovecot.root / "dovecot.conf"
        subprocess.run([program("doveadm"), "-c", settings, *words, folder], check=True)
