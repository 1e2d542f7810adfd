"""Classify and explain mail and text with a model. It takes no lock and writes nothing."""

import os
from collections.abc import Iterable, Iterator, Sequence

from spamnb.arrays import Floats, Tokens
from spamnb.bayes.settings import NewSettings
from spamnb.bayes.verdicts import Judge, Result
from spamnb.classifying.explanation import Explanation, Render, explain_words, no_reasons
from spamnb.errors import UsageError
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel
from spamnb.store.model_file import Model, read_model
from spamnb.store.paths import model_path
from spamnb.text.mime import Mail
from spamnb.text.reading import mails_of, words_of

SHOWN_CHARACTERS = 200
EXPLAINED_AT_ONCE = 64


class Classifier:
    def __init__(
        self,
        model: Model,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        is_strict: bool = False,
    ) -> None:
        """Giving a threshold, like `is_strict`, holds even a textbook model to the thresholds."""
        thresholds = NewSettings(spam_threshold=spam_threshold, ham_threshold=ham_threshold)
        settings = thresholds.applied_to(model.settings)
        self.model = model
        self.judge = Judge(model.labels, settings, is_strict or bool(thresholds.given))

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
    ) -> "Classifier":
        """The model at `path`, or else the one that the command would use."""
        return cls(read_model(model_path(path)), spam_threshold, ham_threshold)

    def caveat(self) -> str | None:
        """Why verdicts are held back, if they are."""
        return self.judge.caveat()

    def classify(self, message: bytes | str) -> Result:
        """Bytes are a mail as it is stored; a string is text alone."""
        return self.classify_batch([Message("", message)])[0]

    def classify_all(self, messages: Iterable[Message]) -> Iterator[Result]:
        """In order, in constant memory, and on all cores if there are many."""
        for results in in_parallel(self.classify_batch, batches(messages)):
            yield from results

    def classify_batch(self, batch: Sequence[Message]) -> list[Result]:
        return self.classify_mails(mails_of(batch))

    def classify_mails(self, mails: Sequence[Mail]) -> list[Result]:
        return self.results(mails, self.log_odds(words_of(mails, self.model.settings.plain).tokens))

    def log_odds(self, tokens: Tokens) -> Floats:
        """By message and label, against the first label."""
        if self.model.settings.reads_features:
            raise UsageError(
                f"this is a {self.model.settings.kind} model, which reads only tables of features;"
                " give it what it was trained on, or choose another with -m"
            )
        if not self.judge.can_tell:
            return self.judge.no_opinion(tokens.messages)
        return self.model.scorer.log_odds(tokens)

    def results(self, mails: Sequence[Mail], log_odds: Floats) -> list[Result]:
        return self.judge.results(
            [mail.source for mail in mails],
            log_odds,
            senders=[shown(mail, "from") for mail in mails],
            subjects=[shown(mail, "subject") for mail in mails],
        )

    def explain(self, message: bytes | str, source: str = "") -> Explanation:
        return next(self.explain_batch([Message(source, message)]))

    def explain_all(
        self, messages: Iterable[Message], render: Render, top: int | None
    ) -> Iterator[str]:
        """Each batch as text. The workers render it, since that is much of the work."""

        def work(batch: list[Message]) -> str:
            return "".join(map(render, self.explain_batch(batch, top)))

        return in_parallel(work, batches(messages, EXPLAINED_AT_ONCE))

    def explain_batch(
        self, batch: Sequence[Message], top: int | None = None
    ) -> Iterator[Explanation]:
        return self.explain_mails(mails_of(batch), top)

    def explain_mails(self, mails: Sequence[Mail], top: int | None = None) -> Iterator[Explanation]:
        words = words_of(mails, self.model.settings.plain)
        log_odds = self.log_odds(words.tokens)
        results = self.results(mails, log_odds)
        if not self.judge.can_tell:
            return map(no_reasons, results)
        return explain_words(self.model.scorer, self.judge, words, results, log_odds, top)


def shown(mail: Mail, header: str) -> str | None:
    """A header on one line. None for text alone."""
    return " ".join(mail.header(header)[:SHOWN_CHARACTERS].split()) if mail.head else None
