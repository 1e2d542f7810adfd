"""Move mail within an account, so that no crash can make the move look like the user's."""

from collections.abc import Callable, Mapping
from itertools import groupby

from spamnb.accounts.descent import promise
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.store.database import Store


def move_copies(
    look: Look, targets: Mapping[Copy, str], put_by: str, before: Callable[[Store], None]
) -> dict[Copy, str]:
    """What each copy that was moved is now called. `before` writes along with the promises."""
    for address in set(targets.values()):
        look.account.check_moving(look.folders[address])
    promises = {copy: promise(look, copy, target, put_by) for copy, target in targets.items()}
    with look.store.writing():
        look.save(look.store)
        before(look.store)
    look.mark_saved()

    moved: dict[Copy, str] = {}
    ways = sorted(targets, key=lambda copy: (copy.folder, targets[copy]))
    for (source, target), group in groupby(ways, lambda copy: (copy.folder, targets[copy])):
        copies = list(group)
        entries = [copy.entry for copy in copies if copy.entry]
        names = look.account.move(look.folders[source], entries, look.folders[target])
        moved |= {copy: names[copy.key] for copy in copies if copy.key in names}
    for copy, promised in promises.items():
        look.drop(copy if copy in moved else promised)
    return moved
