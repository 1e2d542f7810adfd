from tests.support import CORPORA, MEETING, PRIZE, Spamnb, mail

TRY = CORPORA / "try"


def test_a_new_user_is_filtered_from_the_first_mail(sample, spamnb):
    marked = spamnb("classify", "--passthrough", "--base", sample.model, stdin=PRIZE)
    assert (marked.out[:14], marked.err) == ("X-Spamnb: spam", "")
    spamnb("train", "--base", sample.model)
    assert spamnb.scores(TRY) == sample.scores(TRY)


def test_the_users_word_wins_and_stays_with_the_user(trained, spamnb):
    before = trained.files()
    spamnb("train", "--base", trained.model, "--ham", "-", f"{CORPORA}/spam.mbox:1", stdin=PRIZE)
    assert spamnb.labels() == {"ham": 62, "spam": 59}
    assert spamnb.json("classify", stdin=PRIZE)["verdict"] != "spam"
    assert trained.files() == before
    assert len(spamnb.rows("review", "--all")) == 2


def test_no_text_of_the_base_shows(spamnb, tmp_path):
    base = Spamnb(tmp_path / "base")
    for number, (label, word) in enumerate([("spam", "zanzibar"), ("ham", "quux")] * 2):
        base("train", "--defer", f"--{label}", "-", stdin=mail(f"{word} {number}"))
    base("train")
    assert "zanzibar" in base("info", "--top", 50).out
    spamnb("train", "--base", base.model, "--ham", "-", stdin=MEETING)
    assert "zanzibar" not in spamnb("info", "--top", 50).out
    assert b"zanzibar" not in b"".join(spamnb.files())


def test_a_changed_base_is_picked_up_and_a_missing_one_wipes_nothing(trained, spamnb):
    spamnb("train", "--base", trained.model, "--ham", "-", stdin=MEETING)
    trained("train", "--defer", "--spam", "-", stdin=PRIZE)
    spamnb("train")
    assert spamnb.labels() == {"ham": 61, "spam": 61}
    before = spamnb.files()
    trained.store.unlink()
    assert "--base ''" in spamnb("train", status=66).err
    assert spamnb.files() == before
    spamnb("train", "--defer", "--spam", "-", stdin="win")  # Sieve would lose the lesson
    spamnb("train", "--base", "")
    assert spamnb.labels() == {"ham": 1, "spam": 1}
    assert "its own base" in spamnb("train", "--base", spamnb.model, status=64).err
