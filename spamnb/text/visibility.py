"""Which parts of a page its CSS hides from the reader. In doubt, text is taken to show."""

from collections.abc import Container, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.text.css import MAY_HIDE, Effect, Sheet, effect_of
from spamnb.text.markup import BLOCKS

# Inline elements have no size to clip to, and a table's parts grow with their contents.
BOXES = set(BLOCKS) - {"table", "caption", "tr", "td", "th"}


def hidden_nodes(tree: LexborHTMLParser, sheet: Sheet) -> list[LexborNode]:
    # A node is found once for each selector that it matches.
    ruled = {node.mem_id: node for node in tree.css(",".join(["[hidden]", *sorted(sheet.hiding)]))}
    effects = [(node, effect_on(node, sheet)) for node in ruled.values()]
    nodes = tree.css("[style]")
    styles = [node.attrs["style"] for node in nodes]
    # A page repeats its styles, so each is looked at once.
    own = {style: effect_of(style) for style in set(styles) if style and MAY_HIDE.search(style)}
    if own := {style: effect for style, effect in own.items() if any(effect)}:
        effects += [(node, own[s]) for node, s in zip(nodes, styles, strict=True) if s in own]
    hidden = [
        node
        for node, e in effects
        if e.is_gone or e.is_forced or (e.is_clipped and node.tag in BOXES)
    ]
    inherited = {node.mem_id: (node, e) for node, e in effects if e.is_tiny or e.is_invisible}
    for node, effect in inherited.values():
        hidden += inheriting_text(node, effect, inherited, sheet)
    return hidden


def effect_on(node: LexborNode, sheet: Sheet) -> Effect:
    get = node.attrs.get
    ruled = sheet.effect_on(node.tag or "", get("class") or "", get("id") or "")
    effect = Effect(is_gone=True).overridden(ruled) if "hidden" in node.attrs else ruled
    return effect.overridden(effect_of(get("style") or ""))


def inheriting_text(
    root: LexborNode, effect: Effect, roots: Container[int], sheet: Sheet
) -> Iterator[LexborNode]:
    """Newsletters set size 0 on layout cells and a real size within, so only text is hidden."""
    waiting = [root]
    while waiting:
        for node in waiting.pop().iter(include_text=True, skip_empty=True):
            if node.is_text_node:
                yield node
            elif node.is_element_node and node.mem_id not in roots:
                style = node.attrs.get("style")
                own = effect.overridden(effect_of(style)) if style else effect
                if own.is_invisible or (own.is_tiny and not may_be_sized(node, sheet)):
                    waiting.append(node)


def may_be_sized(node: LexborNode, sheet: Sheet) -> bool:
    attributes = node.attrs
    if "size" in attributes or not sheet.has_fonts:
        return "size" in attributes
    return (
        "class" in attributes or "id" in attributes or bool({node.tag, "*"} & sheet.tags_with_fonts)
    )
