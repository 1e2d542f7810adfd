"""The parts of a mail, as the pages that a mail client would show."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.text.mime import Mail, Part, opens_as_calendar, opens_as_page

MAX_PAGES = 100  # the parts after these are read together, as bare text
# Compiled on first use.
TAG = r"<[^<>]*>"
SHOWN_OF_EVENT = r"(?im)^(?:summary|description|location|comment|url|organizer|attach)[;:](.*)"


class Page(NamedTuple):
    text: str  # with a SEAM wherever inline markup stood
    links: tuple[str, ...] = ()
    hidden: str = ""


class Html(NamedTuple):
    """A page that is yet to be read."""

    text: str
    share: float  # how much of its message's limits it may use


def pages_of(mails: Sequence[Mail]) -> list[list[Page]]:
    """The pages of each mail. The HTML of them all is read together."""
    unread = list(map(pages_or_html, mails))
    if html := [part for own in unread for part in own if isinstance(part, Html)]:
        from spamnb.text.html.page import read_html  # plain mail is spared its import

        read = iter(read_html(html))
    return [[next(read) if isinstance(part, Html) else part for part in own] for own in unread]


def pages_or_html(mail: Mail) -> list[Page | Html]:
    parts = [part for part in mail.parts if part.text and part.is_shown]
    pages: list[Page | Html] = []
    html_size = 0
    for media_type, file_name, text, _ in parts[:MAX_PAGES]:
        if opens_as_page(media_type, file_name):
            html_size = html_size or sum(
                [len(own.text) for own in parts if opens_as_page(*own[:2])]
            )
            pages.append(Html(text, len(text) / html_size))
        else:
            is_calendar = opens_as_calendar(media_type, file_name)
            pages.append(Page(text_of_invitation(text) if is_calendar else text))
    if len(parts) > MAX_PAGES:
        pages.append(Page(bare_text(parts[MAX_PAGES:])))
    return pages


def bare_text(parts: list[Part]) -> str:
    return " ".join(
        [re.sub(TAG, " ", part.text) if opens_as_page(*part[:2]) else part.text for part in parts]
    )


def text_of_invitation(calendar: str) -> str:
    """iCalendar (RFC 5545) folds its lines anywhere, and escapes line ends and commas."""
    unfolded = re.sub(r"\r?\n[ \t]", "", calendar)
    shown = "\n".join(re.findall(SHOWN_OF_EVENT, unfolded)) or unfolded
    return shown.replace("\\n", "\n").replace("\\N", "\n").replace("\\", "")
