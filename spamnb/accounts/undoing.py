"""Move back the mail that a run of `sort` or a batch of `watch` moved."""

from collections.abc import Callable

from spamnb.accounts.account import Account
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.accounts.moving import move_copies
from spamnb.accounts.reading import identify_copies
from spamnb.accounts.rules import SORT, UNDO
from spamnb.accounts.runs import Move
from spamnb.store.database import Store


def move_back(
    store: Store,
    account: Account,
    moves: list[Move],
    before: Callable[[Look, dict[Copy, str]], None],
) -> int:
    """How many were moved. Mail that the user has moved or deleted since is left as it is.

    `before` is told where each copy is to go, and writes along with the promises.
    """
    look = Look(store, account, account.folders())
    moves = [move for move in moves if {move.source, move.target} <= look.folders.keys()]
    for target in {move.target for move in moves}:
        look.list_folders([target])
        new = [copy for copy in look.unparsed_in(target) if copy.appeared > moves[0].look]
        identify_copies(look, new)
    back = {
        copy: move.source
        for move in moves
        for copy in look.by_identity[move.identity]
        if copy.entry and copy.put_by == SORT and copy.folder == move.target
        if copy.appeared > move.look
    }
    moved = move_copies(look, back, UNDO, before=lambda _: before(look, back))
    with store.writing():
        look.save(store)
    return len(moved)
