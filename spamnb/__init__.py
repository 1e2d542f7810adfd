"""A naive Bayes spam filter. docs/api.md describes the names here."""

from importlib import import_module

TYPE_CHECKING = False  # even `typing` is left unimported until a delivery holds its mail
if TYPE_CHECKING:
    from spamnb.bayes.verdicts import Result
    from spamnb.classifying.classifier import Classifier
    from spamnb.classifying.explanation import Explanation
    from spamnb.errors import SpamnbError
    from spamnb.message import Message
    from spamnb.training.run import learning

__version__ = "0.2.0"
__all__ = ["Classifier", "Explanation", "Message", "Result", "SpamnbError", "learning"]

HOMES = {
    "Classifier": "classifying.classifier",
    "Explanation": "classifying.explanation",
    "Message": "message",
    "Result": "bayes.verdicts",
    "SpamnbError": "errors",
    "learning": "training.run",
}


def __getattr__(name: str) -> object:
    """Import on first use: the command must start even if numpy is broken."""
    if name not in HOMES:
        raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
    return getattr(import_module(f"spamnb.{HOMES[name]}"), name)
