"""The labels that a model has, and which new ones it may take."""

from collections.abc import Iterable
from unicodedata import normalize

from spamnb.bayes.verdicts import UNSURE, is_spam_filter
from spamnb.errors import UsageError
from spamnb.message import HAM, MAX_LABELS, SPAM


class Labels(dict[str, str]):
    """From a label as it was given, to the spelling that the model has for it."""

    def __init__(self, known: Iterable[str]) -> None:
        self.spellings = {label.casefold(): label for label in known}
        self.is_spam_filter = bool(self.spellings) and is_spam_filter(self.spellings)

    def __missing__(self, given: str) -> str:
        label = normalize("NFC", given.strip())
        key = label.casefold()
        if key not in self.spellings:
            self.check_new(label, key)
            self.spellings[key] = key if key in (SPAM, HAM) else label
        self[given] = self.spellings[key]
        return self[given]

    def check_new(self, label: str, key: str) -> None:
        if not key or key == UNSURE or len(key) > 100 or not key.isprintable():
            raise UsageError(f"{label[:40]!r} cannot be a label; choose a short name")
        if self.is_spam_filter and key not in (SPAM, HAM):
            raise UsageError(
                f"this model is a spam filter, and a label {label!r} would change how mail is"
                " delivered; train a separate model with another -m"
            )
        if len(self.spellings) == MAX_LABELS:
            raise UsageError(f"a model takes at most {MAX_LABELS} labels; merge some")
