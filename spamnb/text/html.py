"""HTML, to the text that a reader would see. lexbor parses."""

from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from spamnb.charsets import encode
from spamnb.text.css import Sheet
from spamnb.text.folding import SEAM
from spamnb.text.markup import BLOCK_EDGE, RENAMED, made_safe
from spamnb.text.visibility import hidden_nodes

MAX_LINK_READ = 300
WHOLE_PAGE = (RENAMED["html"], RENAMED["body"])  # a mail client may ignore their styles


class Page(NamedTuple):
    text: str  # with a SEAM wherever inline markup stood
    links: str
    hides_text: bool


def read_html(html: str, share: float = 1.0) -> Page:
    """Read one HTML part, which may use `share` of a message's limits."""
    tree = LexborHTMLParser(made_safe(encode(html), share), options=LexborDocumentOptions.WO_EVENTS)
    links = links_in(tree)
    unseen = tree.css("style,script,title")
    sheet = Sheet("".join([node.text() for node in unseen if is_sheet_for_screens(node)]))
    hidden = [node for node in hidden_nodes(tree, sheet) if node.tag not in WHOLE_PAGE]
    hides_text = any(node.text().strip() for node in hidden[:20])
    edges = [before for node in hidden if (before := node.prev) and before.is_text_node]
    for node in unseen + hidden:
        node.decompose(recursive=False)
    for node in edges:  # a hidden block parts no words
        if node.parent and (text := node.text()).endswith(BLOCK_EDGE):
            node.replace_with(text[:-1])
    return Page(tree.text(separator=SEAM), links, hides_text)


def links_in(tree: LexborHTMLParser) -> str:
    """Each address, after a space."""
    links = [node.attrs.get("href") for node in tree.css("[href]")]
    for node in tree.css("[src],[background],form,meta[http-equiv=refresh i]"):
        get = node.attrs.get
        links.append(get("src") or get("background") or get("action") or get("content"))
    joined = "".join([f" {link[:MAX_LINK_READ]}" for link in links if link])
    return joined.replace(" //", " ://")


def is_sheet_for_screens(node: LexborNode) -> bool:
    return node.tag == "style" and (node.attrs.get("media") or "all").lower() in ("all", "screen")
