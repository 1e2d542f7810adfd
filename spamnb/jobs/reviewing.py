"""`review`: the learned messages whose labels are in doubt, or all of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.errors import UsageError
from spamnb.jobs.names import name_of
from spamnb.message import SPAM
from spamnb.parallel import in_parallel
from spamnb.store import lessons
from spamnb.store.database import open_store
from spamnb.store.model_file import Model
from spamnb.store.records import unpack_mail
from spamnb.text.mime import Mail
from spamnb.text.reading import text_of
from spamnb.training.token_cache import record_batches


class Reviewed(NamedTuple):
    source: str
    label: str
    probability: float  # of spam; with other labels, of its own
    arrived: int | None
    sender: str
    subject: str  # of text alone, its first words
    doubt: float  # the log odds against its label


def review(model: str, everything: bool, note: Callable[[str], None]) -> list[Reviewed]:
    """The most doubtful first."""
    classifier = Classifier.open(model)
    if classifier.model.settings.reads_features:
        raise UsageError(
            "a model of features keeps tables, not messages; `spamnb info` counts them"
        )
    found = []
    with open_store(model) as store:
        with store.reading():
            query = "SELECT id, identity, label, is_correction, arrived FROM lessons"
            wanted = None if everything else classifier.model.doubted
            rows = {row[0]: row[1:] for row in lessons.select(store, query, "identity", wanted)}
        # One that has been confirmed since the last refit is in doubt no more.
        ids = sorted(id_ for id_, row in rows.items() if everything or not row[2])
        for batch in in_parallel(partial(judge_records, classifier), record_batches(store, ids)):
            for id_, (result, sender, subject) in batch.items():
                identity, label, _, arrived = rows[id_]
                if result.probabilities is None:
                    chance = result.probability
                    doubt = -result.log_odds if label == SPAM else result.log_odds
                else:
                    chance = result.probabilities.get(label, 0.0)
                    doubt = -chance
                found.append(
                    Reviewed(name_of(identity), label, chance, arrived, sender, subject, doubt)
                )
    if not found:
        note("nothing has been learned" if everything else why_none_is_doubted(classifier.model))
    return sorted(found, key=lambda own: (-own.doubt, own.source))


def why_none_is_doubted(model: Model) -> str:
    if model.format_version == 1:
        return "this model is of release 0.1, which checked no labels; run `spamnb train` first"
    return "no label is in doubt"


def judge_records(
    classifier: Classifier, records: dict[int, bytes]
) -> dict[int, tuple[Result, str, str]]:
    """Each message's result, sender and subject."""
    mails = list(map(unpack_mail, records.values()))
    return {
        id_: (result, result.sender or "", result.subject or first_words(mail))
        for id_, mail, result in zip(records, mails, classifier.classify_mails(mails), strict=True)
    }


def first_words(mail: Mail) -> str:
    return " ".join(text_of(mail)[:1000].split())[:100]
