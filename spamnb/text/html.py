"""HTML, to the text that a reader would see. lexbor parses; the guards keep it linear."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.charsets import encode
from spamnb.text.folding import SEAM
from spamnb.text.visibility import hidden_nodes

MAX_LINK_READ = 300
MAX_TAGS = 15_000
LARGE_PAGE_BYTES = 100_000  # Gmail clips mail at this size, so few senders pass it
BLOCK_EDGE = "\f"  # white space that pages hardly use

# `re` tests a class several times faster than it ignores case, so the common names are spelled so.
BLOCK = re.compile(
    rb"<(?<!\s<)(?=/?(?:[tT][dDrRhH]|[bB][rR]|[pP]|[dD][iI][vV]|[tT][aA][bB][lL][eE]|[iI][mM][gG]"
    rb"|[lL][iI]|[hH][1-6rR]|[uUoOdD][lL]|[dD][dDtT]|[cC](?i:enter|aption)|[bB](?i:lockquote|utton)"
    rb"|[pP](?i:re)|[oO](?i:ption)|[sS](?i:ection)|[aA](?i:rticle|ddress|side)|[hH](?i:eader)"
    rb"|[fF](?i:ooter|igure|orm)|[mM](?i:ain)|[nN](?i:av))[\s/>])"
)
FORMATTING = (
    rb"(?=[abiusABIUS]\b|[fF][oO][nN]|[sS][tTmM][^yY]|[eE][mM]\b|[tT][tT]|[bBcCnN](?i:ig|od|ob))"
)
OPENING, CLOSING = re.compile(b"<" + FORMATTING), re.compile(b"</" + FORMATTING)
# Compiled on first use, which most deliveries never reach.
ATTRIBUTE = rb"""(?>[\s/]*[^\s/>][^\s/>=]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?)"""
MARKUP = (
    rb"(?s)<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(?i:script)\b.*?(?:</(?i:script)>|\Z)"
    rb"|((?i:style)\b[^<>]{0,200}>.*?)(?=</(?i:style)|\Z)|([a-zA-Z][^\s/>]*%b{0,100})%b*)"
) % (ATTRIBUTE, ATTRIBUTE)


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
    style_sheet = "".join([node.text() for node in unseen if is_sheet_for_screens(node)])
    hidden = [node for node in hidden_nodes(tree, style_sheet) if node.tag != "html"]
    hides_text = any(node.text().strip() for node in hidden[:20])
    edges = [before for node in hidden if (before := node.prev) and before.is_text_node]
    for node in unseen + hidden:
        node.decompose(recursive=False)
    for node in edges:  # a hidden block parts no words
        if node.parent and (text := node.text()).endswith(BLOCK_EDGE):
            node.replace_with(text[:-1])
    addresses = "".join([f"{link[:MAX_LINK_READ]} " for link in links])
    return Page(tree.text(separator=SEAM), addresses, hides_text)


def is_sheet_for_screens(node: LexborNode) -> bool:
    return node.tag == "style" and (node.attrs.get("media") or "all").lower() in ("all", "screen")


def made_safe(html: bytes, share: float) -> bytes:
    size, max_tags = len(html), int(MAX_TAGS * share)
    if size > LARGE_PAGE_BYTES * share or (size > 3 * max_tags and html.count(b"<") > max_tags):
        html = simplified(html, max_tags)
    # The parser copies unclosed formatting tags into every later block (655 MB from 16 KB).
    # Under unknown names they still wrap their text, and are never copied.
    html = CLOSING.sub(b"</x", OPENING.sub(b"<x", html))
    return BLOCK.sub(f"{BLOCK_EDGE}<".encode(), html)


def simplified(html: bytes, max_tags: int) -> bytes:
    """Parsing is quadratic in nested tags and in one tag's attributes. Bound both."""
    *parsed, rest = re.sub(MARKUP, vetted, html).split(b"<", max_tags)
    if len(parsed) < max_tags:
        return b"<".join([*parsed, rest])
    as_text = re.sub(rb"(?is)<style\b.*?(?:</style>|\Z)|<[^<>]*>?", b" ", b"<" + rest)
    return b"<".join(parsed) + as_text


def vetted(markup: re.Match[bytes]) -> bytes:
    """Comments and scripts go. No "<" stays inside the rest, where it could open an unseen tag."""
    kept = markup[1] or markup[2]
    return b"<" + kept.replace(b"<!--", b"").replace(b"<", b" ") if kept else b""
