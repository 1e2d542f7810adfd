"""`info`: what a model has learned, how it has done, and what would help it most."""

from datetime import datetime
from typing import Any

from spamnb.classifying.classifier import Classifier
from spamnb.errors import SpamnbError
from spamnb.store import history
from spamnb.store.database import open_store
from spamnb.store.model_file import Model, pack_settings, pack_top_token
from spamnb.store.paths import has_store, store_path
from spamnb.text.tokens import TOKENIZER_VERSION
from spamnb.training.waiting import waiting_files

PLENTY = 500
LOPSIDED = 5


def facts_about(path: str, top: int) -> dict[str, Any]:
    """As `info --json` prints them."""
    classifier = Classifier.open(path)
    model = classifier.model
    try:
        with open_store(path) as store, store.reading():
            track_record = {"days": history.KEPT_DAYS, **history.track_record(store)}
            is_behind = store.revision != model.revision or bool(waiting_files(path))
        advice = advice_on(model, is_behind)
    except SpamnbError as error:
        track_record, advice = None, f"it can classify, but not learn: {error}"
    facts = {
        "model": path,
        "store": store_path(path) if has_store(path) else None,
        "format_version": model.format_version,
        "tokenizer_version": model.tokenizer,
        "fitted": datetime.fromtimestamp(model.fitted).astimezone().isoformat(timespec="seconds"),
        "settings": pack_settings(model.settings),
        "labels": model.labels,
        "doubted": len(model.doubted),
        **contents_of(model),
        "track_record": track_record,
        "advice": classifier.caveat() or advice,
    }
    if top:
        by_label = ([own for own in model.top_tokens if own.label == n] for n in model.labels)
        facts["top_tokens"] = [pack_top_token(own) for all_ in by_label for own in all_[:top]]
    return facts


def contents_of(model: Model) -> dict[str, Any]:
    if not model.features:
        return {"tokens": len(model.scorer.hashes)}
    from spamnb.tables.packing import unpack_features

    return {"columns": unpack_features(model.features).kinds}


def advice_on(model: Model, is_behind: bool) -> str:
    if is_behind:
        return "run `spamnb train`: there are lessons that the model has not been fitted to"
    if model.tokenizer < TOKENIZER_VERSION and not model.features:
        return "run `spamnb train`: this release reads more of each mail than the model knows"
    if model.doubted:
        return "run `spamnb review`, and confirm or correct the labels that are in doubt"
    fewest = min(model.labels, key=model.labels.__getitem__, default="")
    if fewest and model.labels[fewest] < max(PLENTY, max(model.labels.values()) / LOPSIDED):
        return f"more {fewest} would help most"
    return "correct its mistakes as they come; `spamnb evaluate` lists the worst"
