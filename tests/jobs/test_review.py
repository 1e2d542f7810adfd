import pytest

from tests.support import PRIZE, ROOT, Spamnb, folder, mails

MISFILED = mails("spam", 6, start=500)


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    root = tmp_path_factory.mktemp("untidy")
    spamnb = Spamnb(root / "model")
    ham = folder(root / "ham", mails("ham", 100) + MISFILED)
    spamnb.said = spamnb("train", "--spam", folder(root / "spam", mails("spam", 100)), "--ham", ham)
    return spamnb


def test_wrong_labels_are_listed_counted_and_named_by_evaluate(untidy):
    rows = untidy.rows("review")
    subjects = sorted(mail.split(b"Subject: ")[1].split(b"\n")[0].decode() for mail in MISFILED)
    assert sorted(row["subject"] for row in rows) == subjects
    assert {(row["label"], row["from"], row["date"][:7]) for row in rows} == {
        ("ham", "a@example.com", "2026-03")
    }
    chances = [row["probability"] for row in rows]
    assert chances == sorted(chances, reverse=True) and chances[-1] > 0.5
    assert "6 labels are in doubt" in untidy.said.out
    assert untidy.json("info")["doubted"] == 6
    assert len(untidy("review", "--all").out.splitlines()) == 206
    mistakes = untidy.json("evaluate")["mistakes"]
    assert {own["source"] for own in mistakes if own["doubted"]} == {row["source"] for row in rows}


def test_a_message_is_mended_by_its_id(untidy, tmp_path):
    spamnb = untidy.copied_to(tmp_path / "model")
    first, second, third = (row["source"] for row in spamnb.rows("review")[:3])
    assert spamnb.json("explain", first)["source"] == first
    done = spamnb(
        "train",
        "--spam",
        first,
        "--forget",
        second,
        "--ham",
        third[:13].upper().replace("ID", "id"),
    )
    assert "1 moved to spam" in done.out and "1 confirmed as ham" in done.out
    assert spamnb.labels() == {"ham": 104, "spam": 101}
    assert not {first, second, third} & {row["source"] for row in spamnb.rows("review")}
    assert "doubt" not in spamnb("train", "--spam", first).out
    assert "review --all" in spamnb("classify", second, status=66).err
    spamnb("train", "--spam", "id:zz", status=64)


def test_a_file_with_such_a_name_comes_first(sample, tmp_path):
    (tmp_path / "id:0123456789").write_bytes(PRIZE)
    assert sample.json("classify", "id:0123456789", cwd=tmp_path)["verdict"] == "spam"


def test_evaluate_says_how_much_of_the_lost_ham_is_in_doubt(untidy):
    (line,) = (own for own in untidy("evaluate").out.splitlines() if "ham lost  " in own[:12])
    assert line.endswith("; 6 in doubt")


def test_a_model_of_the_first_release_is_not_called_free_of_doubt(tmp_path):
    old = Spamnb(ROOT / "tests/store/version1/mail.joblib").copied_to(tmp_path / "model.joblib")
    assert "run `spamnb train` first" in old("review").err
    old("train")
    assert "no label is in doubt" in old("review").err
