"""Classify and explain with a saved model. It takes no lock and writes nothing."""

import os
from collections.abc import Iterable, Iterator, Sequence

from spamnb.arrays import Floats, Tokens
from spamnb.bayes.model import Model
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel
from spamnb.bayes.verdicts import Judge, Result, with_thresholds
from spamnb.classifying.explanation import Explanation, explain_columns, explain_words, no_reasons
from spamnb.errors import UsageError
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel
from spamnb.store.model_file import read_model
from spamnb.store.paths import model_path
from spamnb.tables.columns import Columns
from spamnb.text.reading import mail_of, words_of
from spamnb.text.tokens import TOKENIZER_VERSION


class Classifier:
    def __init__(
        self,
        model: Model,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        guarded: bool = False,
    ) -> None:
        self.model = model
        self.is_stale = (
            isinstance(model.scorer, TokenModel) and model.tokenizer != TOKENIZER_VERSION
        )
        settings = with_thresholds(model.settings, spam_threshold, ham_threshold)
        guarded |= (spam_threshold, ham_threshold) != (None, None)
        self.judge = Judge(model.labels, settings, guarded)
        self.judge.can_tell &= not self.is_stale

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        spam_threshold: float | None = None,
        ham_threshold: float | None = None,
        guarded: bool = False,
    ) -> "Classifier":
        """The model at `path`, or else the one that the command would use."""
        return cls(read_model(model_path(path)), spam_threshold, ham_threshold, guarded)

    @classmethod
    def untrained(
        cls, spam_threshold: float | None = None, ham_threshold: float | None = None
    ) -> "Classifier":
        model = Model(Settings(), {}, TokenModel.empty(), TOKENIZER_VERSION)
        return cls(model, spam_threshold, ham_threshold)

    def caveat(self) -> str | None:
        """Why verdicts are held back, if they are."""
        if self.is_stale:
            return "every verdict is unsure until `spamnb train` refits the model for this version"
        return self.judge.caveat()

    def classify(self, message: bytes | str) -> Result:
        """Bytes are a mail as it is stored; a string is text alone."""
        return self.classify_batch([Message("", message)])[0]

    def classify_all(self, messages: Iterable[Message]) -> Iterator[Result]:
        """In order, in constant memory, and on all cores if there are many."""
        for sources, log_odds in in_parallel(self.score_batch, batches(messages)):
            yield from self.judge.results(sources, log_odds)

    def classify_batch(self, batch: Sequence[Message]) -> list[Result]:
        return self.judge.results(*self.score_batch(batch))

    def score_batch(self, batch: Sequence[Message]) -> tuple[list[str], Floats]:
        words = words_of(list(map(mail_of, batch)), self.model.settings.plain)
        return [message.source for message in batch], self.log_odds(words.tokens)

    def log_odds(self, evidence: Tokens | Columns) -> Floats:
        """By message and label, against the first label."""
        if isinstance(evidence, Tokens) != isinstance(self.model.scorer, TokenModel):
            raise UsageError(
                f"this is a {self.model.settings.kind} model, which cannot read that input;"
                " give it what it was trained on, or choose another with -m"
            )
        log_odds = self.model.scorer.log_odds(evidence)  # type: ignore[arg-type]
        return log_odds if self.judge.can_tell else self.judge.no_opinion(len(log_odds))

    def explain(self, message: bytes | str, source: str = "") -> Explanation:
        return next(self.explain_batch([Message(source, message)]))

    def explain_batch(self, batch: Sequence[Message]) -> Iterator[Explanation]:
        words = words_of(list(map(mail_of, batch)), self.model.settings.plain)
        scorer, log_odds = self.model.scorer, self.log_odds(words.tokens)
        results = self.judge.results([message.source for message in batch], log_odds)
        if not self.judge.can_tell or not isinstance(scorer, TokenModel):
            return map(no_reasons, results)
        return explain_words(scorer, self.judge, words, results, log_odds)

    def explain_rows(self, sources: list[str], columns: Columns) -> Iterator[Explanation]:
        return explain_columns(self.model, self.judge, columns, sources, self.log_odds(columns))
