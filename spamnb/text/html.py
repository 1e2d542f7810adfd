"""HTML, to the text that a reader would see. lexbor parses; the guards keep it linear."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from spamnb.charsets import encode
from spamnb.text.folding import SEAM
from spamnb.text.visibility import hidden_nodes

MAX_LINK_READ = 300
MAX_TAGS = 15_000
LARGE_PAGE_BYTES = 100_000  # Gmail clips mail at this size, so few senders pass it

# Both name tags by their first letters, which `re` tests several times faster than whole names.
BLOCK = re.compile(
    rb"<(?<!\s<)(?=/?(?:[tT][dDrRaAhH]|[dD][iIdDlLtT]|[pPhH]|[bB][rRlLuU]|[lL][iI]|[iI][mM]|[oOuU][lLpP]"
    rb"|[cCsS][eE]|[aA][rRdD]|[fF][oO][oOrR]))"
)
FORMATTING = (
    rb"(?=[abiusABIUS]\b|[fF][oO][nN]|[sS][tTmM][^yY]|[eE][mM]\b|[tT][tT]|[bBcCnN](?i:ig|od|ob))"
)
OPENING, CLOSING = re.compile(b"<" + FORMATTING), re.compile(b"</" + FORMATTING)
# These two are compiled on first use, which most deliveries never reach.
UNSEEN = rb"(?is)<!--(?:-?>|.*?(?:--!?>|\Z))|<script\b.*?(?:</script>|\Z)"
ATTRIBUTE = rb"""(?>[\s/]*[^\s/>][^\s/>=]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?)"""
TAG_WITH_FEW_ATTRIBUTES = rb"(<[a-zA-Z][^\s/>]*%b{0,100})%b*" % (ATTRIBUTE, ATTRIBUTE)


class Page(NamedTuple):
    text: str  # with a SEAM wherever inline markup stood
    links: str
    hides_text: bool


def read_html(html: str, share: float = 1.0) -> Page:
    """Read one HTML part, which may use `share` of a message's limits."""
    tree = LexborHTMLParser(made_safe(encode(html), share))
    links = [node.attrs["href"] or "" for node in tree.css("[href]")]
    links += [node.attrs["src"] or "" for node in tree.css("[src]")]
    unseen = tree.css("style,script,title")
    style_sheet = "".join([node.text() for node in unseen if node.tag == "style"])
    hidden = [node for node in hidden_nodes(tree, style_sheet) if node.tag != "html"]
    hides_text = any(node.text().strip() for node in hidden[:20])
    for node in unseen + hidden:
        node.decompose(recursive=False)
    return Page(
        tree.text(separator=SEAM),
        "".join([f"{link[:MAX_LINK_READ]} " for link in links]),
        hides_text,
    )


def made_safe(html: bytes, share: float) -> bytes:
    size, max_tags = len(html), int(MAX_TAGS * share)
    if size > LARGE_PAGE_BYTES * share or (size > 3 * max_tags and html.count(b"<") > max_tags):
        html = simplified(html, max_tags)
    # The parser copies unclosed formatting tags into every later block (655 MB from 16 KB).
    # Under unknown names they still wrap their text, and are never copied.
    html = CLOSING.sub(b"</x", OPENING.sub(b"<x", html))
    return BLOCK.sub(b" <", html)


def simplified(html: bytes, max_tags: int) -> bytes:
    """Parsing is quadratic in nested tags and in one tag's attributes. Bound both."""
    *parsed, rest = re.sub(UNSEEN, b"", html).split(b"<", max_tags)
    if len(parsed) == max_tags:
        rest = re.sub(rb"(?is)<style\b.*?(?:</style>|\Z)|<[^<>]*>?", b" ", b"<" + rest)
        html = b"<".join(parsed) + rest
    else:
        html = b"<".join([*parsed, rest])
    return re.sub(TAG_WITH_FEW_ATTRIBUTES, lambda tag: tag[1], html)
