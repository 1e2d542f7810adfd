"""Find the few elements of a page that may hide text, without parsing all of its styles."""

import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.text.html.colors import BLACK, WHITE, Color, blends, color_of
from spamnb.text.html.css import MAX_CACHED_CHARACTERS, Look, ground_in, look_of
from spamnb.text.html.sheets import Budget, parsed_rule, unconditional_rules

MAX_GROUNDS = 30
MAX_QUERIES = 50  # past this many suspicious selectors, every element is a suspect
MAX_CACHED_SHEET = 30_000
LEAST_PADDING = 150  # characters. Less is a button or a heading, and would not sway a verdict.

# A quick test that most styles fail: a property's last letters, and the start of a hiding value.
MAY_HIDE = re.compile(
    r":(?<=[yethpmi\s/]:)(?:"
    r"(?<=[y\s/]:)\s*+(?:[0./]|non|hi|col)"  # display, opacity, visibility
    r"|(?<=ze:|nt:)\s*+(?:normal )?(?:[0.]|[12]p)"  # font-size, font
    r"|(?<=ht:|th:)(?<!e-height:|er-width:|ng-right:|in-right:)\s*+(?:0|1p)"  # height, width
    r"|\s*+(?:-\d\d|rect|inset|circle|scale|bidi))"
)
COLOR = re.compile(r"color(?<!-color)\s*+:([^;!]{1,50})")
GROUND = re.compile(r"background(?:-color)?\s*+:\s*+([^;!]{1,50})")
DISPLAY_NONE = re.compile(r"display\s*+:\s*+none")
SETS_COLOR = "[color],[style^=color i],[style*=';color' i],[style*=' color' i]"


class Summary(NamedTuple):
    may_hide: bool  # other than by colour
    color: Color | None
    ground: Color | None


def summarize(style: str) -> Summary | None:
    """None for most styles, which have nothing to do with hiding."""
    style = style.lower()
    colors = COLOR.findall(style) if "color" in style else ()
    grounds = GROUND.findall(style) if "background" in style else ()
    may_hide = bool(MAY_HIDE.search(style))
    if not (may_hide or colors or grounds):
        return None
    return Summary(
        may_hide,
        color_of(colors[-1]) if colors else None,
        ground_in(grounds[-1]) if grounds else None,
    )


cached_summarize = lru_cache(1 << 13)(summarize)


def summary_of(style: str) -> Summary | None:
    return (summarize if len(style) > MAX_CACHED_CHARACTERS else cached_summarize)(style)


def suspects_by_own_style(tree: LexborHTMLParser, budget: Budget) -> list[LexborNode]:
    nodes = tree.css("[bgcolor],[color]")
    styles = [
        f"color:{color}" if (color := get("color")) else f"background:{get('bgcolor')}"
        for get in [node.attrs.get for node in nodes]
    ]
    nodes += (styled := tree.css("[style]"))
    styles += [node.attrs["style"] or "" for node in styled]
    summaries = map(summary_of, styles)
    own = [(node, summary) for node, summary in zip(nodes, summaries, strict=True) if summary]
    found = [node for node, (may_hide, _, _) in own if may_hide and holds_text(node, budget)]
    return found + lost_in_their_ground(own, budget)


def lost_in_their_ground(own: list[tuple[LexborNode, Summary]], budget: Budget) -> list[LexborNode]:
    """The elements whose colour may blend with the nearest ground above them.

    `own` has each element with the summary of its style. Most pages have no colour that blends
    with any of their grounds, so that is tested first.
    """
    distinct = dict.fromkeys([summary for _, summary in own])
    colors = {BLACK, *[color for _, color, _ in distinct if color]}
    grounds = [WHITE, *dict.fromkeys([ground for *_, ground in distinct if ground])][:MAX_GROUNDS]
    clashes = [(color, ground) for ground in grounds for color in colors if blends(color, ground)]
    if not clashes:
        return []
    colors, swallowing = map(set, zip(*clashes, strict=True))
    swallowing = {ground for ground in swallowing if not blends(ground, WHITE)}
    ground_of = {node.mem_id: ground for node, (_, _, ground) in own if ground}
    found = []
    for node, (_, color, ground) in own:
        if color in colors:
            above: LexborNode | None = node
            while above and above.mem_id not in ground_of:
                above = above.parent
                budget.spend(1)
            if blends(color, ground_of[above.mem_id] if above else WHITE):
                found.append(node)
        elif ground in swallowing and not color:  # it may inherit a colour, if nothing sets another
            budget.spend(4 * budget.walk)
            if not node.css_first(SETS_COLOR):
                found.append(node)
    return found if sum([text_size(node, budget) for node in found]) >= LEAST_PADDING else []


def holds_text(node: LexborNode, budget: Budget) -> bool:
    return text_size(node, budget) > 0 if node.first_child else node.tag == "br"


def suspects_by_display(tree: LexborHTMLParser, budget: Budget) -> list[LexborNode]:
    """The usual way to hide something is also the quickest to find."""
    return [
        node
        for node in tree.css("[style*=display i]")
        if DISPLAY_NONE.search((node.attrs["style"] or "").lower()) and holds_text(node, budget)
    ] + tree.css("[hidden]")


def suspects_by_sheet(tree: LexborHTMLParser, sheet: str, budget: Budget) -> list[LexborNode]:
    budget.spend(len(sheet))
    rules = (suspicious_rules if len(sheet) > MAX_CACHED_SHEET else cached_suspicious_rules)(sheet)
    if len(rules) > MAX_QUERIES:
        rules = {"*": Look(is_gone=True)}
    found: list[LexborNode] = []
    pale: list[LexborNode] = []
    pale_size = 0
    for query, look in rules.items():
        budget.spend(budget.walk + 2 * len(nodes := tree.css(query)))
        sizes = [text_size(node, budget) for node in nodes]
        if look._replace(color=None).is_suspicious:
            found += compress(nodes, sizes)
        else:
            pale += compress(nodes, sizes)
            pale_size += sum(sizes)
    return found + pale if pale_size >= LEAST_PADDING else found


def suspicious_rules(sheet: str) -> dict[str, Look]:
    """What each rule looks like that could hide text on a white page, by a query for it."""
    found: dict[str, Look] = {}
    for rule in unconditional_rules(sheet):
        if len(found) <= MAX_QUERIES and is_worth_parsing(summary_of(rule.partition("{")[2])):
            selectors, style = parsed_rule(rule)
            look = look_of(style)
            if look._replace(ground=look.ground or WHITE).is_suspicious:
                found |= {own.query: look for own in selectors if own.is_exact}
    return found


def is_worth_parsing(own: Summary | None) -> bool:
    return bool(own and (own.may_hide or (own.color and blends(own.color, own.ground or WHITE))))


cached_suspicious_rules = lru_cache(128)(suspicious_rules)  # a sender's mails share their sheet


def text_size(node: LexborNode, budget: Budget) -> int:
    size = len(node.text(strip=True))
    budget.spend(budget.walk + size // 200)
    return size
