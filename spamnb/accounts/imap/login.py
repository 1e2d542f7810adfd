"""Get the password, connect and log in. Each way to fail gets its cause and its fix."""

import getpass
import os
import re
import socket
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from imapclient import IMAPClient, SocketTimeout
from imapclient.exceptions import LoginError

from spamnb.accounts.account import Login
from spamnb.accounts.imap.address import Address
from spamnb.accounts.imap.connection import Connection
from spamnb.errors import AccessError, SpamnbError, TryAgainError, UsageError

TIMEOUT = SocketTimeout(connect=20, read=120)
# A refusal that is not about the password. The codes are RFC 5530's; Gmail has only words.
NOT_NOW = r"(?i)\[(?:UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|too many simul|bandwidth limits"


def log_in(address: Address, login: Login) -> Connection:
    secret = (ask_for_secret if login.oauth else remembered_secret)(address.account, login)
    with explaining_failures(address):
        context = ssl.create_default_context()  # it reads $SSL_CERT_FILE
        is_tls = address.scheme == "imaps"
        client = IMAPClient(
            address.host, address.port, ssl=is_tls, ssl_context=context, timeout=TIMEOUT
        )
        try:
            if not is_tls and (not address.is_loopback or client.has_capability("LOGINDISABLED")):
                start_tls(client, address, context)
            authenticate(client, address, secret, login.oauth)
            return Connection(client, address.host)
        except BaseException:
            with suppress(OSError):
                client.shutdown()
            raise


def ask_for_secret(account: str, login: Login) -> str:
    what = "access token" if login.oauth else "password"
    if login.password_command:
        return first_line_of(login.password_command, what)
    if secret := os.environ.get("SPAMNB_PASSWORD", "").rstrip("\r\n"):
        return secret
    with suppress(EOFError):
        if os.isatty(0) and (secret := getpass.getpass(f"{what.capitalize()} for {account}: ")):
            return secret
    raise UsageError(
        f"there is no {what} for {account}; give --password-command, or set $SPAMNB_PASSWORD"
    )


remembered_secret = cache(ask_for_secret)


def first_line_of(command: str, what: str) -> str:
    """The command is not repeated in an error, since it may be `echo` and the password."""
    stdin = None if os.isatty(0) else subprocess.DEVNULL  # piped mail is not for it
    done = subprocess.run(command, shell=True, stdin=stdin, stdout=subprocess.PIPE)
    line = done.stdout.partition(b"\n")[0].rstrip(b"\r").decode(errors="replace")
    if done.returncode or not line:
        outcome = f"ended with status {done.returncode}" if done.returncode else "printed nothing"
        raise TryAgainError(f"--password-command {outcome}; check that it prints the {what}")
    return line


def start_tls(client: IMAPClient, address: Address, context: ssl.SSLContext) -> None:
    if not client.has_capability("STARTTLS"):
        raise AccessError(
            f"{address.host} offers no STARTTLS, so the password was not sent; use imaps://"
        )
    client.starttls(context)


def authenticate(client: IMAPClient, address: Address, secret: str, is_token: bool) -> None:
    user, offers = address.user, client.has_capability
    is_simple = re.fullmatch(r"[\w@.+=,-]+\n[ -~]+", f"{user}\n{secret}", re.ASCII)
    try:
        if is_token and offers("AUTH=OAUTHBEARER") and not offers("AUTH=XOAUTH2"):
            client.oauthbearer_login(user, secret)
        elif is_token:
            client.oauth2_login(user, secret)
        elif is_simple and not offers("LOGINDISABLED"):
            client.login(user, secret)
        else:  # LOGIN cannot carry just any character
            client.plain_login(user, secret)
    except LoginError as error:
        if isinstance(error.__context__, IMAPClient.AbortError):
            raise error.__context__ from None
        reply = re.sub(r"""^b['"]|['"]$""", "", str(error))  # it may be the repr of bytes
        raise refusal(address, reply, secret, is_token) from None


def refusal(address: Address, reply: str, secret: str, is_token: bool) -> SpamnbError:
    # A short password may be a piece of one of the server's own words.
    said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "...", reply)[:200]
    if re.search(NOT_NOW, reply):
        return TryAgainError(f"{address.host} takes no login just now ({said}); try again later")
    if is_token:
        what, fix = "access token", "check the user name, and authorise your token helper again"
    else:
        what = "password"
        fix = "check it and the user name; many providers need an app password or --oauth"
    return AccessError(f"{address.host} refused the {what} of {address.user} ({said}); {fix}")


@contextmanager
def explaining_failures(address: Address) -> Iterator[None]:
    server = f"{address.host} port {address.port}"
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        raise TryAgainError(
            f"the certificate of {address.host} is not trusted ({cause}), so the password was not"
            " sent; use the host name that it is for, or name a private authority in $SSL_CERT_FILE"
        ) from None
    except (socket.gaierror, UnicodeError):
        raise TryAgainError(
            f"the host {address.host} was not found; check the network, and that the address ends"
            " in the name of the IMAP server, as in imaps://me@example.com@mail.example.com"
        ) from None
    except (OSError, IMAPClient.Error) as error:
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            raise UsageError(
                f"{server} does not start with TLS; use port 993, or imap:// for STARTTLS"
            ) from None
        cause = str(getattr(error, "strerror", None) or error)[:200]
        raise TryAgainError(
            f"could not connect to {server} ({cause}); check the host, the port and the network"
        ) from None
