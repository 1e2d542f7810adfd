"""A fitted model of text, as the plain data that the model file holds."""

from typing import Any

from spamnb.bayes.token_model import TokenModel
from spamnb.store.plain_data import pack_array, unpack_array


def pack_weights(scorer: TokenModel) -> dict[str, Any]:
    return {
        "hashes": pack_array(scorer.hashes),
        "weights": pack_array(scorer.weights),
        "holders": pack_array(scorer.holders),
        "bias": pack_array(scorer.bias),
        "slope": scorer.slope,
        "is_damped": scorer.is_damped,
        "counts_repeats": scorer.counts_repeats,
    }


def unpack_weights(data: dict[str, Any]) -> TokenModel:
    return TokenModel(
        hashes=unpack_array(data["hashes"]),
        weights=unpack_array(data["weights"]),
        holders=unpack_array(data["holders"]),
        bias=unpack_array(data["bias"]),
        slope=data["slope"],
        is_damped=data["is_damped"],
        counts_repeats=data["counts_repeats"],
    )
