"""Mail that has left an account. Deleting it does not unlearn it; excluding its folder does, and
with --expire so does time."""

from collections import Counter
from collections.abc import Sequence

from spamnb.accounts import memory
from spamnb.accounts.look import Look
from spamnb.sources.roles import ALL, EXCLUDED
from spamnb.store.lessons import ACCOUNT

KEPT_OF_EACH_LABEL = 1000
UNLEARNED_KEPT_DAYS = 60  # a copy that has gone and taught nothing may yet come back from the trash
DAY = 86400


def to_forget(looks: Sequence[Look], expire_days: float | None) -> list[bytes]:
    """The identities of the mail to unlearn. The looks drop their copies of it."""
    gone = [
        (max(copy.gone_since or 0 for copy in copies), identity, look)
        for look in looks
        for identity, copies in look.by_identity.items()
        if copies and all(copy.gone_since for copy in copies)
    ]
    left = Counter(standing.label for standing in looks[0].standings.values())
    forgotten = excluded_beside_all_mail(looks)
    for since, identity, look in sorted(gone, key=lambda own: own[:2]):
        copies, standing = look.by_identity[identity], look.standings.get(identity)
        days = (look.now - since) / DAY
        if not standing:
            is_over = days > UNLEARNED_KEPT_DAYS and identity not in look.holds
        elif standing.origin != ACCOUNT:
            is_over = False
        else:
            is_excluded = all(look.role_of(copy.folder) == EXCLUDED for copy in copies)
            is_due = expire_days is not None and days >= expire_days
            is_over = is_excluded or (is_due and left[standing.label] > KEPT_OF_EACH_LABEL)
            if is_over and not is_in_another_account(identity, look, looks):
                left[standing.label] -= 1
                forgotten.append(identity)
        for copy in list(copies) if is_over else ():
            look.drop(copy)
    return forgotten


def excluded_beside_all_mail(looks: Sequence[Look]) -> list[bytes]:
    """An account with All Mail goes on listing its excluded folders, so their mail never goes."""
    return [
        identity
        for look in looks
        for folder, copies in look.listed.items()
        if look.role_of(folder) == EXCLUDED
        for identity in {copy.identity for copy in copies if copy.identity in look.standings}
        if identity and identity not in look.holds
        if all(look.role_of(own.folder) in (ALL, EXCLUDED) for own in look.by_identity[identity])
        if not is_in_another_account(identity, look, looks)
    ]


def is_in_another_account(identity: bytes, look: Look, looks: Sequence[Look]) -> bool:
    if any(identity in other.by_identity and other.present(identity) for other in looks):
        return True
    with look.store.reading():
        remembered = memory.places_of(look.store, identity)
    return any(all(folder not in other.copies for other in looks) for folder, _ in remembered)
