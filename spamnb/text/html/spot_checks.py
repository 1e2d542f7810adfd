"""Tell quickly whether a large page is worth searching for hidden text.

Searching all of a newsletter's styles takes longer than parsing it, and nearly always finds
nothing. Padding only works if it is a good part of the words that are read, so a few places
among those words are checked, and the page is searched only if one of them may be hidden.
"""

from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.text.html.colors import BLACK, WHITE, Color, blends, color_of
from spamnb.text.html.css import Look, look_of, what_matters
from spamnb.text.html.sheets import Budget
from spamnb.text.html.suspects import FILLER, fitted_by_suspicious_rules, summary_of

# In characters from the start and from the end, since 200 and 100 words are read there.
FROM_START, FROM_END = (100, 450, 900), (249,)

Inherited = tuple[Color, Color, bool]  # an element's colour and ground, and whether it is tiny


def may_hide_padding(tree: LexborHTMLParser, sheet: str, budget: Budget) -> bool:
    assert tree.root
    everything = tree.root.traverse(include_text=True, skip_empty=True)
    nodes = [node for node in everything if node.is_text_node]
    texts = [*texts_at(FROM_START, iter(nodes)), *texts_at(FROM_END, reversed(nodes))]
    fitted = fitted_by_suspicious_rules(tree, sheet, budget) if sheet and texts else []
    ruled = {node.mem_id: look for node, look in fitted}
    checked: dict[int, Inherited] = {}
    return any(may_be_hidden(text, ruled, checked) for text in texts)


def texts_at(places: tuple[int, ...], nodes: Iterator[LexborNode]) -> Iterator[LexborNode]:
    """The text node at each place, or the last one if the text ends before it."""
    size, last = 0, None
    for place in places:
        while size <= place and (node := next(nodes, None)):
            size, last = size + len((node.text_content or "").strip(FILLER)), node
        if last:
            yield last


def may_be_hidden(text: LexborNode, ruled: dict[int, Look], checked: dict[int, Inherited]) -> bool:
    """`ruled` is what suspicious rules do to elements. Those in `checked` are not read again."""
    unchecked, node = [], text.parent
    while node and (key := node.mem_id) not in checked:
        if (attributes := node.attributes) or key in ruled:  # half of all elements set nothing
            unchecked.append((key, attributes))
        node = node.parent
    color, ground, is_tiny = checked[key] if node else (BLACK, WHITE, False)
    for key, attributes in reversed(unchecked):
        style = attributes.get("style") or ""
        is_tiny = is_tiny and not ("font-size" in style or "size" in attributes)
        if value := attributes.get("color") or attributes.get("text"):
            color = color_of(value[:30].lower())
        if value := attributes.get("bgcolor"):
            ground = color_of(value[:30].lower())
        looks = [ruled[key]] if key in ruled else []
        own = summary_of(style) if style else None
        if own and own.may_hide:
            looks.append(look_of(what_matters(style)))
        for look in looks:
            if look.is_gone or look.is_clipped or look.is_reversed:
                return True
            if look.is_invisible or look.is_off_screen:
                return True
            color, is_tiny = look.color or color, look.is_tiny or is_tiny
        if own:
            color, ground = own.color or color, own.ground or ground
        checked[key] = color, ground, is_tiny
    return is_tiny or blends(color, ground)
