"""The address of an account, a folder or one mail: `imaps://USER@HOST:PORT/FOLDER:VALIDITY:UID`."""

import ipaddress
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

from spamnb.errors import UsageError

PORTS = {"imaps": 993, "imap": 143}
FORM = re.compile(
    r"(?i)(?P<scheme>imaps?)://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:.]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?"
    r"(?:/(?P<folder>.*?)/?(?::(?P<validity>[0-9]{1,10}):(?P<uid>[0-9]{1,10}))?)?"
)


class Address(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int
    folder: str = ""  # as it was typed
    key: bytes = b""  # of one mail

    @property
    def account(self) -> str:
        """One spelling for each account."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{escaped(self.user)}@{host}{port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def of_folder(self, levels: Sequence[str]) -> str:
        return "/".join([self.account, *map(escaped, levels)])


def parse_address(text: str) -> Address:
    """No error repeats the text, since it may hold a password."""
    found = FORM.fullmatch(text)
    if re.match(r"[^/]*//[^/]*:[^/]*@" if found else r"[^/]*//.*:.*@", text):
        raise UsageError(
            "the IMAP address holds a password, which other users of this computer can see;"
            " leave it out, and give it with --password-command or $SPAMNB_PASSWORD"
        )
    if not found or int(found["port"] or 0) > 0xFFFF or not unquote(found["user"]).isprintable():
        raise UsageError(
            "that is no IMAP address; write imaps://USER@HOST, as in"
            " imaps://me@example.com@mail.example.com"
        )
    scheme, host = found["scheme"].lower(), found["host"].lower().strip("[]")
    port = int(found["port"] or PORTS[scheme])
    key = key_of(int(found["validity"]), int(found["uid"])) if found["uid"] else b""
    return Address(scheme, unquote(found["user"]), host, port, found["folder"] or "", key)


def key_of(validity: int, uid: int) -> bytes:
    """A UID means something only together with its folder's UIDVALIDITY."""
    return b"%d:%d" % (validity, uid)


def uid_in(key: bytes) -> int:
    return int(key.partition(b":")[2])


def escaped(name: str) -> str:
    """With nothing left in it that a shell or an address gives a meaning to."""
    return re.sub(r"[^\w@.+=,-]", lambda found: quote(found[0], safe=""), name)
