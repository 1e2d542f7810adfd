"""The tokens of stored messages. The store caches them, and their text gives them again."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from spamnb.arrays import TOKEN_BYTES
from spamnb.bayes.settings import Settings
from spamnb.parallel import in_parallel
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.records import unpack_mail
from spamnb.text.mime import Mail
from spamnb.text.reading import words_of
from spamnb.text.tokens import TOKENIZER_VERSION

READ_AT_ONCE = 2000
TOKENIZED_AT_ONCE = 64


def packed_tokens(mails: Sequence[Mail], plain: bool) -> list[bytes]:
    return words_of(mails, plain).tokens.packed(repeats=plain)


def tokenizer_of(settings: Settings) -> str:
    """Its name in the store, which covers how tokens are packed too."""
    return f"{'plain' if settings.plain else 'default'} {TOKENIZER_VERSION} in {TOKEN_BYTES} bytes"


def empty_unless_for(store: Store, settings: Settings) -> None:
    if store.get("tokenizer") != tokenizer_of(settings):
        store.execute("DELETE FROM tokens")
        store.set("tokenizer", tokenizer_of(settings))
        store.mark_changed()


def add(store: Store, tokens: Iterable[tuple[int, bytes]]) -> None:
    """Each is a lesson's id and its tokens. One that was forgotten meanwhile is passed over."""
    store.execute_many(
        "INSERT OR IGNORE INTO tokens SELECT id, ?2 FROM lessons WHERE id = ?1", tokens
    )


def keep_only(store: Store, ids: Sequence[int]) -> None:
    with store.reading():
        surplus = {id_ for (id_,) in store.execute("SELECT id FROM tokens")} - set(ids)
    if len(surplus) > len(ids) // 20:  # not worth a write for a few
        with store.writing():
            store.execute_many("DELETE FROM tokens WHERE id = ?", [[id_] for id_ in surplus])


def tokens_of(
    store: Store, ids: Sequence[int], settings: Settings, may_write: bool = False
) -> Iterator[tuple[int, bytes]]:
    """Each id with its tokens, in any order. The store is held only for a moment at a time."""
    missing, in_order = [], sorted(ids)
    for at in range(0, len(ids), READ_AT_ONCE):
        some, found = in_order[at : at + READ_AT_ONCE], {}
        with store.reading():
            if store.get("tokenizer") == tokenizer_of(settings):
                found = dict(lessons.select(store, "SELECT id, hashes FROM tokens", "id", some))
        missing += [id_ for id_ in some if id_ not in found]
        yield from found.items()
    unsaved: list[tuple[int, bytes]] = []
    work = partial(tokenize, plain=settings.plain)
    for batch in in_parallel(work, record_batches(store, missing)):
        yield from batch
        unsaved += batch if may_write else []
        if len(unsaved) >= READ_AT_ONCE:
            save(store, unsaved, settings)
    save(store, unsaved, settings)


def save(store: Store, tokens: list[tuple[int, bytes]], settings: Settings) -> None:
    if tokens:
        with store.writing():
            if store.get("tokenizer") == tokenizer_of(settings):
                add(store, tokens)
        tokens.clear()


def record_batches(store: Store, ids: Sequence[int]) -> Iterator[dict[int, bytes]]:
    for at in range(0, len(ids), TOKENIZED_AT_ONCE):
        with store.reading():
            records = lessons.records(store, ids[at : at + TOKENIZED_AT_ONCE])
        if records:
            yield records


def tokenize(records: dict[int, bytes], plain: bool) -> list[tuple[int, bytes]]:
    mails = list(map(unpack_mail, records.values()))
    return list(zip(records, packed_tokens(mails, plain), strict=True))
