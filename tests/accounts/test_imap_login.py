"""Addresses, passwords, TLS, and what is said when they are wrong."""

import os
import pty
import socket
import ssl
import subprocess

import pytest

from spamnb.accounts.account import Login
from spamnb.accounts.imap.address import Address, parse_address
from spamnb.accounts.opening import open_account
from spamnb.errors import AccessError, TryAgainError, UsageError
from spamnb.sources.reader import Reader
from tests.accounts.dovecot import ODD_PASSWORD, PASSWORD, free_ports
from tests.support import PRIZE


def log_in(url, **login):
    """Whether it was by TLS."""
    with open_account(url, Reader(), Login(**login)) as account:
        return isinstance(account.connection.socket, ssl.SSLSocket)


@pytest.mark.parametrize(
    ("text", "account"),
    [
        ("IMAPS://me@example.com@Mail.Example.com:993/", "imaps://me@example.com@mail.example.com"),
        ("imaps://me%40example.com@example.com/Junk", "imaps://me@example.com@example.com"),
        ("imap://dom%5Cme@[::1]:1143", "imap://dom%5Cme@[::1]:1143"),
        ("imap://me@example.com:143/to@me:7:8", "imap://me@example.com"),
    ],
)
def test_an_account_has_one_spelling(text, account):
    assert parse_address(text).account == parse_address(account).account == account


@pytest.mark.parametrize(
    "text",
    [
        "imaps://me:secret@localhost",
        "imaps://me@example.com:secret@localhost:993/INBOX",
        "imaps://me@example.com:secret/word@localhost",
        "imaps://me:se/cret@localhost",
        "imaps://secret",
        "imaps://secret%0A@localhost",
        "imaps://secret@localhost:99999",
        "secret@localhost",
    ],
)
def test_a_wrong_address_is_refused_and_not_repeated(text):
    with pytest.raises(UsageError) as refusal:
        parse_address(text)
    assert "cret" not in str(refusal.value)


@pytest.mark.parametrize("words", [["train"], ["train", "--spam"], ["classify"], ["watch"]])
def test_no_command_prints_a_password_in_an_address(trained, words):
    assert "secret" not in trained(*words, "imap://me:secret@127.0.0.1:1/Inbox", status=64).err


@pytest.mark.parametrize("words", [["train", "--spam-threshold", "0.9", "--imap"], ["watch"]])
def test_a_wrong_password_is_tried_once_and_leaves_nothing(spamnb, dovecot, proxy, words):
    url = dovecot.account().url_at(proxy.port)
    done = spamnb(*words, url, "--password-command", "echo mistaken", status=77)
    assert "app password" in done.err and "mistaken" not in done.err
    assert len(proxy.sent(b"LOGIN")) == 1 and not spamnb.model.parent.exists()


def test_the_password_is_not_stored(trained, dovecot):
    box = dovecot.account()
    box.add("INBOX", [PRIZE])
    trained("sort", box.url, "--password-command", f"echo {PASSWORD}")
    files = list(trained.model.parent.iterdir())
    assert not [file for file in files if PASSWORD.encode() in file.read_bytes()]


def test_the_command_comes_first_and_its_first_line_counts(dovecot, monkeypatch):
    monkeypatch.setenv("SPAMNB_PASSWORD", "wrong")
    url = dovecot.account().url
    log_in(url, password_command=f"printf '{PASSWORD}\\r\\nlogin: me\\n'")
    with pytest.raises(TryAgainError, match="status 3"):
        log_in(url, password_command="exit 3")


def test_any_character_may_be_in_a_password(dovecot, monkeypatch):
    monkeypatch.setenv("SPAMNB_PASSWORD", ODD_PASSWORD)
    assert log_in(dovecot.account(name="odd").tls_url)


def test_the_prompt_is_for_terminals_and_shows_nothing(sample, dovecot, monkeypatch):
    monkeypatch.delenv("SPAMNB_PASSWORD")
    source = f"{dovecot.account().url}/INBOX"
    assert "--password-command" in sample("classify", source, status=64).err
    ours, theirs = pty.openpty()
    words = sample.words("classify", source)
    with subprocess.Popen(words, stdin=theirs, stderr=theirs, start_new_session=True) as process:
        assert b"Password for" in os.read(ours, 1000)
        os.write(ours, f"{PASSWORD}\n".encode())
    assert process.returncode == 0 and PASSWORD.encode() not in os.read(ours, 1000)
    os.close(ours), os.close(theirs)


def test_a_token_is_asked_for_each_time_and_a_password_once(dovecot, tmp_path):
    url = dovecot.account().url
    for oauth, times in ((True, 2), (False, 1)):
        calls = tmp_path / str(oauth)
        for _ in range(2):
            log_in(url, password_command=f"echo >> {calls}; echo {PASSWORD}", oauth=oauth)
        assert len(calls.read_text()) == times
    assert "method=XOAUTH2" in (dovecot.root / "log").read_text()
    with pytest.raises(AccessError, match="refused the access token"):
        log_in(url, password_command="echo stale", oauth=True)


def test_certificates_are_checked(dovecot, monkeypatch):
    url = dovecot.account().tls_url
    assert log_in(url)
    with pytest.raises(TryAgainError, match=r"certificate.*mismatch"):
        log_in(url.replace("localhost", "127.0.0.1"))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(TryAgainError, match=r"certificate.*SSL_CERT_FILE"):
        log_in(url)


def test_beyond_loopback_it_needs_starttls(dovecot, proxy, monkeypatch):
    assert not parse_address("imap://me@127.0.0.1.example.com").is_loopback
    monkeypatch.setattr(Address, "is_loopback", False)
    box = dovecot.account()
    assert log_in(box.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(TryAgainError, match="certificate"):
        log_in(box.url)
    proxy.replacements[rb" STARTTLS"] = b""
    with pytest.raises(AccessError, match="no STARTTLS"):
        log_in(box.url_at(proxy.port))
    assert not proxy.sent(b"LOGIN")


def test_the_host_and_the_port_are_named(dovecot, monkeypatch):
    with pytest.raises(TryAgainError, match=r"could not connect to 127\.0\.0\.1 port"):
        log_in(f"imaps://me@127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(UsageError, match="does not start with TLS"):
        log_in(f"imaps://me@localhost:{dovecot.port}")

    def find_nothing(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", find_nothing)
    with pytest.raises(TryAgainError, match="host localhost was not found"):
        log_in(f"imaps://me@localhost:{dovecot.tls_port}")


def test_an_outage_at_login_is_no_wrong_password(dovecot, proxy):
    url = dovecot.account().url_at(proxy.port)
    proxy.at(b"LOGIN")
    with pytest.raises(TryAgainError):
        log_in(url)
    proxy.replacements[rb"OK (\[CAPABILITY [^]]*\] )?Logged in"] = b"NO [UNAVAILABLE] Too busy"
    with pytest.raises(TryAgainError, match="Too busy"):
        log_in(url)
