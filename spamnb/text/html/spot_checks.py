"""Tell quickly whether a large page is worth searching for hidden text.

Searching all of a newsletter's styles takes longer than parsing it, and nearly always finds
nothing. Padding only works if it is a good part of the words that are read, so a few places
among those words are checked, and the page is searched only if one of them may be hidden.
"""

from bisect import bisect
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.text.html.colors import BLACK, WHITE, blends, color_of
from spamnb.text.html.css import Look, look_of, what_matters
from spamnb.text.html.sheets import Budget
from spamnb.text.html.suspects import FILLER, fitted_by_suspicious_rules, summary_of

# In characters from the start and from the end, since 200 and 100 words are read there.
FROM_START, FROM_END = (100, 450, 900), (250,)


def may_hide_padding(tree: LexborHTMLParser, sheet: str, budget: Budget) -> bool:
    assert tree.root
    texts = [n for n in tree.root.traverse(include_text=True, skip_empty=True) if n.is_text_node]
    ends = list(accumulate([len((node.text_content or "").strip(FILLER)) for node in texts]))
    if not texts:
        return False
    places = [*FROM_START, *[ends[-1] - place for place in FROM_END]]
    chosen = {min(bisect(ends, place), len(texts) - 1) for place in places}
    fitted = fitted_by_suspicious_rules(tree, sheet, budget) if sheet else []
    ruled = {node.mem_id: look for node, look in fitted}
    passed: set[int] = set()
    return any(may_be_hidden(texts[at], ruled, passed) for at in chosen)


def may_be_hidden(text: LexborNode, ruled: dict[int, Look], passed: set[int]) -> bool:
    """`ruled` is what suspicious rules do to elements. Those in `passed` were checked before."""
    color = ground = None
    is_sized, node = False, text.parent
    while node and node.is_element_node and not (color and ground and node.mem_id in passed):
        passed.add(node.mem_id)
        attributes = node.attributes
        looks = [ruled[node.mem_id]] if node.mem_id in ruled else []
        if (style := attributes.get("style")) and (own := summary_of(style)):
            color, ground = color or own.color, ground or own.ground
            looks += [look_of(what_matters(style))] if own.may_hide else []
        for look in looks:
            color = color or look.color
            if look._replace(color=None, is_tiny=look.is_tiny and not is_sized).is_suspicious:
                return True
        is_sized = is_sized or "font-size" in (style or "") or "size" in attributes
        if not color and (value := attributes.get("color") or attributes.get("text")):
            color = color_of(value[:30].lower())
        if not ground and (value := attributes.get("bgcolor")):
            ground = color_of(value[:30].lower())
        node = node.parent
    return blends(color or BLACK, ground or WHITE)
