import pytest

from tests.accounts.dovecot import PASSWORD, running_dovecot
from tests.accounts.proxy import Proxy


@pytest.fixture(scope="session")
def shared_dovecot():
    with running_dovecot() as dovecot:
        yield dovecot


@pytest.fixture
def dovecot(shared_dovecot, monkeypatch):
    monkeypatch.setenv("SPAMNB_PASSWORD", PASSWORD)
    monkeypatch.setenv("SSL_CERT_FILE", str(shared_dovecot.authority))
    return shared_dovecot


@pytest.fixture
def proxy(dovecot):
    """Every test that uses it also checks each command that was sent."""
    with Proxy(dovecot.port) as proxy:
        yield proxy
    assert proxy.harmful_commands() == []
