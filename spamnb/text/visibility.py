"""Which parts of a page its CSS hides from the reader."""

import re
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_HIDING_SELECTORS = 50
MAX_STYLE_CHARACTERS = 2000

COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
GONE = re.compile(
    r";(?:display:none|visibility:(?:hidden|collapse)|opacity:0(?:\.0*)?%?)(?:[;!]|$)"
)
ZERO_BOX = re.compile(r";(?:max-)?(height|width):0(?:\.0*)?[a-z%]*(?=[;!]|$)")
FONT_SIZE = re.compile(r";font(?:-size)?:([^;!]*)")
UNREADABLE = re.compile(r"(?:0?\.?0+[a-z%]*|(?:0?\.\d+|1)p[xt])(?:/|$)")
RELATIVE = re.compile(r"[\d.]+(?:em|%)$|inherit")
# A quick test that most styles fail: it looks behind each colon for the end of a property's name.
MAY_HIDE = re.compile(r":(?<=[yYtThHeE\s/]:)\s*(?:[0./]|1[pP]|[nN][oO][nN]|[hH][iI]|[cC][oO][lL])")
SIMPLE_SELECTOR = re.compile(r"[a-z]*[.#][a-z_][\w-]*", re.ASCII | re.IGNORECASE)


def hidden_nodes(tree: LexborHTMLParser, style_sheet: str) -> list[LexborNode]:
    selectors = list(hiding_selectors(style_sheet))[:MAX_HIDING_SELECTORS]
    hidden = tree.css(",".join(["[hidden]", *selectors]))
    for node in tree.css("[style]"):
        style = node.attrs["style"]
        if style and MAY_HIDE.search(style):
            is_gone, size = effect(style[:MAX_STYLE_CHARACTERS])
            if is_gone:
                hidden.append(node)
            elif size == "unreadable":
                hidden += text_inheriting_size(node)
    return hidden


@lru_cache(4096)
def effect(style: str) -> tuple[bool, str]:
    """Whether the style removes its element, and its font size: inherited, own or unreadable."""
    style = ";" + COMMENT.sub("", "".join(style.lower().split()))
    # With only one side at zero, text spills out of the box unless that is forbidden.
    zero_sides = len(set(ZERO_BOX.findall(style)))
    is_gone = GONE.search(style) or zero_sides >= (1 if "overflow:hidden" in style else 2)
    size = (FONT_SIZE.findall(style) or ["inherit"])[-1]
    is_relative = RELATIVE.match(size)
    return bool(is_gone), "unreadable" if UNREADABLE.match(
        size
    ) else "inherited" if is_relative else "own"


def text_inheriting_size(root: LexborNode) -> Iterator[LexborNode]:
    """Newsletters set size 0 on layout cells and a real size within, so only text is hidden."""
    waiting = [root]
    while waiting:
        for node in waiting.pop().iter(include_text=True, skip_empty=True):
            if node.is_text_node:
                yield node
            elif node.is_element_node and not may_set_size(node.attributes):
                waiting.append(node)


def may_set_size(attributes: dict[str, str | None]) -> bool:
    style = (attributes.get("style") or "")[:MAX_STYLE_CHARACTERS]
    return "class" in attributes or "size" in attributes or effect(style)[1] != "inherited"


def hiding_selectors(style_sheet: str) -> Iterator[str]:
    """Class and id rules that hide. Those inside @media hold for some screens only."""
    depth = 0
    for rule in style_sheet.split("}"):
        depth += rule.count("{")
        if depth == 1 and MAY_HIDE.search(rule):
            selectors, _, style = rule.partition("{")
            is_gone, size = effect(style[:MAX_STYLE_CHARACTERS])
            if is_gone or size == "unreadable":
                names = (name.strip() for name in selectors.rpartition("*/")[2].split(","))
                yield from filter(SIMPLE_SELECTOR.fullmatch, names)
        depth = max(depth - 1, 0)
