"""Read HTML parts: the text that a reader would see, the hidden text, and the links."""

from collections.abc import Sequence

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from spamnb.charsets import encode
from spamnb.text.folding import SEAM
from spamnb.text.html.markup import SafePage, made_safe
from spamnb.text.html.visibility import take_out_hidden
from spamnb.text.pages import Html, Page

FEW_WORDS = 10


def read_html(parts: Sequence[Html]) -> list[Page]:
    """All are made safe first, which keeps that code in the processor's caches."""
    return list(map(parsed, [made_safe(encode(text), share) for text, share in parts]))


def parsed(page: SafePage) -> Page:
    tree = LexborHTMLParser(page.html, options=LexborDocumentOptions.WO_EVENTS)
    links = links_in(tree, page)
    hidden = take_out_hidden(tree, page, take_out_sheet(tree, page))
    return Page(text_in(tree), links, hidden)


def links_in(tree: LexborHTMLParser, page: SafePage) -> tuple[str, ...]:
    links = [node.attrs.get("href") or node.attrs.get("xlink:href") for node in tree.css("[href]")]
    links += [node.attrs.get("src") for node in tree.css("[src]")]
    links += [node.attrs.get("background") for node in tree.css("[background]")]
    links += [node.attrs.get("action") for node in elements(tree, page, "form")]
    links += [
        node.attrs.get("content") for node in elements(tree, page, "meta") if is_refresh(node)
    ]
    return tuple(filter(None, links))


def take_out_sheet(tree: LexborHTMLParser, page: SafePage) -> str:
    """Returns the page's style sheets as one. Scripts and the title go too."""
    sheets = elements(tree, page, "style")
    # In SVG one style can hold another, whose text must not be read twice.
    sheet = "".join([node.text(deep=False) for node in sheets if is_for_screens(node)])
    for node in sheets + elements(tree, page, "script") + elements(tree, page, "title"):
        node.decompose(recursive=False)
    return sheet


def text_in(tree: LexborHTMLParser) -> str:
    text = tree.text(separator=SEAM)
    # Beside real text, the words that stand in for images are seldom seen, and could be padding.
    if len(text) < 3000 and len(text.replace(SEAM, " ").split(None, FEW_WORDS)) < FEW_WORDS:
        text += "".join([f" {node.attrs.get('alt') or ''}" for node in tree.tags("img")])
    return text


def elements(tree: LexborHTMLParser, page: SafePage, rare_tag: str) -> list[LexborNode]:
    return tree.tags(rare_tag) if rare_tag in page.rare_tags else []


def is_refresh(meta: LexborNode) -> bool:
    return (meta.attrs.get("http-equiv") or "").lower() == "refresh"


def is_for_screens(sheet: LexborNode) -> bool:
    return (sheet.attrs.get("media") or "all").lower() in ("all", "screen")
