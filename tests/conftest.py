import tarfile

import pytest

from tests.support import CORPORA, SHARED, Spamnb, folder, mails, need


@pytest.fixture(autouse=True)
def no_real_model(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for name in ("SPAMNB_MODEL", "SPAMNB_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def spamnb(tmp_path):
    """With no model yet."""
    return Spamnb(tmp_path / "model/model.joblib")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Trained on corpora/. Shared, so for reading only."""
    spamnb = Spamnb(tmp_path_factory.mktemp("sample") / "model.joblib")
    spamnb("train", "--spam", CORPORA / "spam.mbox", "--ham", CORPORA / "ham.mbox")
    return spamnb


@pytest.fixture
def trained(sample, tmp_path):
    return sample.copied_to(tmp_path / "trained/model.joblib")


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """A folder with spam/ and ham/, large enough for workers to start."""
    root = tmp_path_factory.mktemp("many")
    for label in ("spam", "ham"):
        folder(root / label, mails(label, 900))
    return root


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Unpacks a shared corpus by name."""
    root = tmp_path_factory.mktemp("shared")

    def unpacked(name):
        archive = SHARED / f"corpora/{name}.tar.xz"
        need(archive.exists(), "the shared corpora")
        if not (root / name).exists():
            with tarfile.open(archive) as files:
                files.extractall(root, filter="data")
        return root / name

    return unpacked
