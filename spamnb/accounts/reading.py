"""Fetch copies from an account, and have the workers read them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from spamnb.accounts.descent import Reading, take_in
from spamnb.accounts.headers import delivery_of
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel
from spamnb.text.identity import arrival_of
from spamnb.text.reading import Identified, all_identified

More = TypeVar("More")


def read_copies(
    look: Look,
    copies: Iterable[Copy],
    work: Callable[[Sequence[Message], Sequence[Identified]], More],
) -> Iterator[tuple[list[Copy], More]]:
    """Batches of those that could be read, each with what `work` made of it in the worker.

    The look takes in the copies that are new to it.
    """
    on_the_way: deque[tuple[Copy, float]] = deque()

    def messages() -> Iterator[Message]:
        for address, group in groupby(copies, lambda copy: copy.folder):
            by_key = {copy.key: copy for copy in group}
            entries = [copy.entry for copy in by_key.values() if copy.entry]
            for fetched in look.account.fetch(look.folders[address], entries):
                on_the_way.append((by_key[fetched.entry.key], fetched.dated))
                yield fetched.message

    def read(batch: Sequence[Message]) -> tuple[list[Reading], More]:
        mails = all_identified(batch, unwrap=True)
        return list(map(reading_of, batch, mails)), work(batch, mails)

    # Taking a copy in may list a folder, which must not happen in the middle of a fetch.
    unknown: list[tuple[Copy, Reading, float]] = []
    for readings, more in in_parallel(read, batches(messages())):
        arrived = [on_the_way.popleft() for _ in readings]
        for (copy, dated), reading in zip(arrived, readings, strict=True):
            unknown += [] if copy.identity else [(copy, reading, dated)]
        yield [copy for copy, _ in arrived], more
    for copy, reading, dated in sorted(unknown, key=lambda new: new[0].appeared):
        take_in(look, copy, reading, dated)


def identify_copies(look: Look, copies: Iterable[Copy]) -> None:
    for _ in read_copies(look, copies, lambda _batch, _mails: None):
        pass


def reading_of(message: Message, mail: Identified) -> Reading:
    trace, mark = delivery_of(message.data)
    return Reading(mail.identity, mail.former, trace, mark, arrival_of(mail.mail))
