import pytest

from tests.support import CORPORA, MEETING, PRIZE, corrections_in, folder, mail, mails, mbox, saved


@pytest.mark.parametrize(("count", "expected"), [(20, {"spam"}), (21, set())])
def test_a_few_named_messages_are_corrections(spamnb, tmp_path, count, expected):
    ham = folder(tmp_path / "ham", mails("ham", 1))
    paths = sorted(folder(tmp_path / "spam", mails("spam", count)).iterdir())
    spamnb("train", "--spam", *paths, "--ham", ham, "--files-from", "-", stdin=f"{ham}/00000.eml")
    assert corrections_in(spamnb) == expected


def test_the_same_folder_again_does_not_undo_a_correction(spamnb, tmp_path):
    inbox = folder(tmp_path / "inbox", [MEETING, PRIZE])
    spamnb("train", "--ham", inbox)
    spamnb("train", "--spam", "-", stdin=PRIZE)
    assert "1 kept as you corrected" in spamnb("train", "--ham", inbox).out
    assert spamnb.labels() == {"ham": 1, "spam": 1}
    spamnb("train", "--ham", folder(tmp_path / "elsewhere", [PRIZE]))
    assert (spamnb.labels(), corrections_in(spamnb)) == ({"ham": 2}, set())


def test_nor_does_it_under_another_spelling_or_when_the_correction_came_first(spamnb, tmp_path):
    inbox = folder(tmp_path / "inbox", [MEETING, PRIZE])
    for label in ("--ham", "--spam"):
        spamnb("train", label, "00001.eml", cwd=inbox)
    spamnb("train", "--ham", "./inbox/", cwd=tmp_path)
    assert spamnb.labels() == {"ham": 1, "spam": 1}


def test_a_printed_name_of_an_mbox_is_a_correction(trained):
    assert "1 moved to ham" in trained("train", "--ham", f"{CORPORA}/spam.mbox:2").out
    assert corrections_in(trained) == {"ham"}


def forwarded(message):
    body = b"--b\n\nThis got through.\n--b\nContent-Type: message/rfc822\n\n" + message + b"\n--b--"
    return mail(body, "Fwd: spam", "Content-Type: multipart/mixed; boundary=b\n")


def test_forwarded_spam_is_learned_with_attached(spamnb, tmp_path):
    spam = mails("spam", 3)
    box = saved(tmp_path / "box", mbox([*map(forwarded, spam), MEETING]))
    assert "--attached" in spamnb("train", "--dry-run", "--spam", box).err
    assert "box:4: no mail is attached" in spamnb("train", "--attached", "--spam", box).err
    assert "3 already known" in spamnb("train", "--spam", folder(tmp_path / "bare", spam)).out
    assert spamnb.labels() == {"spam": 3}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 66),
        (["--spam", "nowhere"], 66),
        (["--spam", "-"], 65),
        (["--forget", CORPORA / "try"], 66),
        (["--spam", CORPORA / "try", "--ham", CORPORA / "try"], 66),
        (["--spam", CORPORA / "try", "--since", "2100"], 66),
        (["--spam", CORPORA / "try", "--base", "nowhere"], 66),
        (["--kind", "gaussian", CORPORA / "loans.csv"], 65),
    ],
    ids=lambda value: "",
)
def test_a_run_that_learns_nothing_creates_nothing(spamnb, arguments, status):
    spamnb("train", *arguments, status=status)
    assert not spamnb.model.parent.exists()
