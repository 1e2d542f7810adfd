"""A naive Bayes spam filter. docs/api.md describes the names here."""

from importlib import import_module

TYPE_CHECKING = False  # even `typing` is left unimported until a delivery holds its mail
if TYPE_CHECKING:
    from spamnb.api.classifier import Classifier
    from spamnb.api.explanation import Explanation
    from spamnb.api.session import learning
    from spamnb.api.verdicts import Result
    from spamnb.errors import SpamnbError
    from spamnb.sources.message import Message

__version__ = "0.1.0"
__all__ = ["Classifier", "Explanation", "Message", "Result", "SpamnbError", "learning"]

HOMES = {
    "Classifier": "api.classifier",
    "Explanation": "api.explanation",
    "Message": "sources.message",
    "Result": "api.verdicts",
    "SpamnbError": "errors",
    "learning": "api.session",
}


def __getattr__(name: str) -> object:
    """Import on first use: the command must start even if numpy is broken."""
    if name not in HOMES:
        raise AttributeError(f"module 'spamnb' has no attribute {name!r}")
    return getattr(import_module(f"spamnb.{HOMES[name]}"), name)
