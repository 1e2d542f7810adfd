"""Read an HTML part: the text that a reader would see, the hidden text, and the links."""

from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from spamnb.charsets import encode
from spamnb.text.folding import SEAM
from spamnb.text.html.markup import made_safe

FEW_WORDS = 10


class Page(NamedTuple):
    text: str  # with a SEAM wherever inline markup stood
    links: tuple[str, ...] = ()
    hidden: str = ""


def read_html(html: str, share: float = 1.0) -> Page:
    """Read one HTML part, which may use `share` of a message's limits."""
    from spamnb.text.html.visibility import take_out_hidden  # plain mail is spared its import

    page = made_safe(encode(html), share)
    tree = LexborHTMLParser(page.html, options=LexborDocumentOptions.WO_EVENTS)

    def elements(tag: str) -> list[LexborNode]:
        return tree.tags(tag) if tag in page.rare_tags else []

    links = [node.attrs.get("href") or node.attrs.get("xlink:href") for node in tree.css("[href]")]
    links += [node.attrs.get("src") for node in tree.css("[src]")]
    links += [node.attrs.get("background") for node in tree.css("[background]")]
    links += [node.attrs.get("action") for node in elements("form")]
    links += [node.attrs.get("content") for node in elements("meta") if is_refresh(node)]
    sheets = elements("style")
    # In SVG one style can hold another, whose text must not be read twice.
    sheet = "".join([node.text(deep=False) for node in sheets if is_for_screens(node)])
    for node in sheets + elements("script") + elements("title"):
        node.decompose(recursive=False)
    hidden = take_out_hidden(tree, page, sheet, share)
    text = tree.text(separator=SEAM)
    # Beside real text, the words that stand in for images are seldom seen, and could be padding.
    if len(text) < 3000 and len(text.replace(SEAM, " ").split(None, FEW_WORDS)) < FEW_WORDS:
        text += "".join([f" {node.attrs.get('alt') or ''}" for node in tree.tags("img")])
    return Page(text, tuple(filter(None, links)), hidden)


def is_refresh(meta: LexborNode) -> bool:
    return (meta.attrs.get("http-equiv") or "").lower() == "refresh"


def is_for_screens(sheet: LexborNode) -> bool:
    return (sheet.attrs.get("media") or "all").lower() in ("all", "screen")
