"""The one way to open a model for the mail path: a delivery, `sort`, `watch` and `serve`.

While a model is missing, its base answers, and with no base every mail is unsure. One that is
damaged, too new or no spam filter is an error, on which the caller leaves the mail as it is.
"""

from collections.abc import Callable

from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel
from spamnb.classifying.classifier import Classifier
from spamnb.errors import MissingError, UsageError
from spamnb.store.model_file import Model, read_model
from spamnb.store.paths import model_path


def model_or_base(path: str | None, base: str | None) -> Model:
    try:
        return read_model(model_path(path))
    except MissingError:
        if not base:
            raise
        return read_model(model_path(base))


def spam_filter_at(
    path: str | None,
    note: Callable[[str], None],
    base: str | None = None,
    spam_threshold: float | None = None,
    ham_threshold: float | None = None,
    must_exist: bool = False,
) -> Classifier:
    """It notes why verdicts are held back, if they are."""
    try:
        model = model_or_base(path, base)
    except MissingError as error:
        if must_exist:
            raise
        note(str(error))
        return Classifier(Model(Settings(), {}, TokenModel.empty()), spam_threshold, ham_threshold)
    classifier = Classifier(model, spam_threshold, ham_threshold, is_strict=True)
    if not classifier.judge.is_spam_filter or model.settings.reads_features:
        raise UsageError("this model is not a filter of spam and ham; choose one with -m")
    if caveat := classifier.caveat():
        note(caveat)
    return classifier
