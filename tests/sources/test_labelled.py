from tests.support import folder, mail, maildir, mails, mbox, saved

SPAM, HAM = mails("spam", 3), mails("ham", 4)


def takeout(path, *labels):
    messages = (
        mail(f"body {n}", headers=f"X-Gmail-Labels: {own}\n") for n, own in enumerate(labels)
    )
    return saved(path / "takeout.mbox", mbox(messages))


def test_takeout(spamnb, tmp_path):
    labels = ["Spam,Unread", "=?UTF-8?B?0KHQv9Cw0Lw=?=", "Inbox,\n Important", "Trash", "Sent"]
    done = spamnb("train", takeout(tmp_path, *labels))
    assert "took 2 spam and 1 ham" in done.err
    assert spamnb.labels() == {"ham": 1, "spam": 2}


def test_takeout_asks_for_the_junk_label(spamnb, tmp_path):
    path = takeout(tmp_path, "Rämpspost", "Postkast")
    assert "Rämpspost, Postkast; name it with --junk" in spamnb("train", path, status=64).err
    spamnb("train", path, "--junk", "rämpspost")
    assert spamnb.labels() == {"ham": 1, "spam": 1}


def test_takeout_given_as_ham_leaves_its_spam_out(spamnb, tmp_path):
    spamnb("train", "--ham", takeout(tmp_path, "Spam", "Inbox"))
    assert spamnb.labels() == {"ham": 1}


def test_a_senders_gmail_labels_are_not_believed(spamnb, tmp_path):
    forged = b"Received: by us\nX-Gmail-Labels: Spam\n" + HAM[0]
    path = saved(tmp_path / "box", mbox([forged, HAM[1]]))
    assert "has no labels" in spamnb("train", path, status=64).err
    spamnb("train", "--ham", path)
    assert spamnb.labels() == {"ham": 2}


def test_index_and_labelled_folder(spamnb, tmp_path):
    folder(tmp_path / "set/Spam", SPAM)
    folder(tmp_path / "set/ham", HAM)
    spamnb("train", saved(tmp_path / "list", "HAM set/Spam/00000.eml\r\n\r\n"))
    assert spamnb.labels() == {"ham": 1}
    spamnb("train", tmp_path / "set")
    assert spamnb.labels() == {"ham": 4, "spam": 3}


def test_unlabelled_mail_shows_the_right_call(spamnb, tmp_path):
    for path in (saved(tmp_path / "box", mbox(HAM)), maildir(tmp_path / "dir", HAM)):
        assert f"--spam {path}" in spamnb("train", path, status=64).err
    assert not spamnb.model.exists()


def test_the_inner_source_keeps_its_label(spamnb, tmp_path):
    outer, inner = folder(tmp_path / "mail", HAM), folder(tmp_path / "mail/bad", SPAM)
    spamnb("train", "--spam", inner, outer / "00000.eml", "--ham", outer)
    assert spamnb.labels() == {"ham": 3, "spam": 4}


def test_junk_and_trash_below_ham_are_left_out(spamnb, tmp_path):
    root = folder(tmp_path / "mail", HAM)
    maildir(root / "account/.INBOX.Junk", SPAM)
    saved(root / "Local.sbd/Trash", mbox(SPAM))
    done = spamnb("train", "--ham", root)
    assert ".INBOX.Junk" in done.err and "Local.sbd/Trash" in done.err
    assert spamnb.labels() == {"ham": 4}


def test_ham_below_spam_is_left_out(spamnb, tmp_path):
    folder(tmp_path / "set/spam", SPAM)
    folder(tmp_path / "set/ham", HAM)
    assert "set/ham" in spamnb("train", "--spam", tmp_path / "set").err
    assert spamnb.labels() == {"spam": 3}
