"""Everything that classifying needs."""

from typing import NamedTuple

from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel
from spamnb.tables.feature_model import FeatureModel


class TopToken(NamedTuple):
    label: str
    token: str
    weight: float
    held_by: dict[str, int]


class Model(NamedTuple):
    settings: Settings
    labels: dict[str, int]  # in name order, with the number of messages under each
    scorer: TokenModel | FeatureModel
    tokenizer: int
    top_tokens: tuple[TopToken, ...] = ()
    store: str = ""
    revision: int = 0  # of the store, when this was fitted
    fitted: float = 0.0
