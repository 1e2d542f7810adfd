"""The limit on the mail that is downloaded from an account in any 24 hours.

Gmail blocks an account for a day after about 2,500 MB, which the user's other clients count towards
too. Downloads are noted beside the model before they start, so the limit holds through crashes.
"""

import json
import time
from contextlib import suppress

from spamnb.rights import open_as_owner
from spamnb.store.paths import has_store, replacing, store_path

DAILY_BYTES = 500_000_000
# Past the limit, each folder's newest mail may use this much more. That is where arrivals and the
# user's moves are, so `watch` keeps working while old mail waits.
RESERVE_BYTES = 250_000_000


class Downloads:
    def __init__(self, account: str, model: str | None) -> None:
        """Without a model, only this run's downloads count."""
        self.account, self.model = account, model
        self.unsaved: list[tuple[int, int]] = []  # hours since 1970, and bytes

    def bytes_used(self) -> int:
        return sum(self.by_hour().get(self.account, {}).values())

    def add(self, size: int) -> None:
        self.unsaved.append((this_hour(), size))
        self.save()

    def save(self) -> None:
        """A first run that learns nothing leaves no file, so this waits for the store."""
        if self.unsaved and self.model and has_store(self.model):
            noted = json.dumps(self.by_hour()).encode()
            with replacing(f"{self.model}.downloads", self.model, store_path(self.model)) as file:
                file.write(noted)
            self.unsaved = []

    def by_hour(self) -> dict[str, dict[int, int]]:
        """For each account of the model, the bytes in each hour that still counts."""
        saved = {}
        with suppress(FileNotFoundError, ValueError):
            if self.model:
                with open(f"{self.model}.downloads", "rb", opener=open_as_owner) as file:
                    saved = json.load(file)
        rows = [(own, int(hour), size) for own in saved for hour, size in saved[own].items()]
        noted: dict[str, dict[int, int]] = {}
        for account, hour, size in [*rows, *((self.account, *own) for own in self.unsaved)]:
            if abs(this_hour() - hour) <= 24:
                hours = noted.setdefault(account, {})
                hours[hour] = hours.get(hour, 0) + size
        return noted


def is_allowed(total: int, is_newest: bool) -> bool:
    return total <= DAILY_BYTES + RESERVE_BYTES * is_newest


def this_hour() -> int:
    return int(time.time() // 3600)
