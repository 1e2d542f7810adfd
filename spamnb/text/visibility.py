"""Which parts of a page its CSS hides from the reader."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_HIDING_SELECTORS = 50
MAX_STYLE_CHARACTERS = 2000

NOISE = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->|@(?:charset|import)[^;{]{0,500};", re.DOTALL)
ZERO = re.compile(r"0*\.?0+[a-z%]*")
UNREADABLE = re.compile(r"(?:^| )(?:0*\.?0+[a-z%]*|(?:0?\.\d+|1)p[xt])(?:[/ ]|$)")
RELATIVE = re.compile(r"[\d.]+(?:em|%)|inherit|")
# A quick test that most styles fail: a property's last letter, and the start of a hiding value.
MAY_HIDE = re.compile(
    r":(?<=[yYtThHeE\s/]:)\s*(?:[0./]|1[pP]|[nN][oO][nNrR]|[hH][iI]|[cC][oO][lL])"
)
SIMPLE_SELECTOR = re.compile(r"[a-z]*[.#][a-z_][\w-]*", re.ASCII | re.IGNORECASE)


class Effect(NamedTuple):
    """Each is True if the style hides in that way, False if it shows, and None if it is silent."""

    is_gone: bool | None  # with all that is in it
    is_invisible: bool | None  # these two are inherited, and a child can undo them
    is_tiny: bool | None


def hidden_nodes(tree: LexborHTMLParser, style_sheet: str) -> list[LexborNode]:
    effects = [(node, Effect(True, None, None)) for node in tree.css("[hidden]")]
    for effect, selectors in hiding_rules(style_sheet).items():
        effects += [(node, effect) for node in tree.css(",".join(selectors))]
    effects = [(node, overridden(effect, own_effect(node))) for node, effect in effects]
    for node in tree.css("[style]"):
        if (style := node.attrs["style"]) and MAY_HIDE.search(style):
            effects.append((node, effect_of(style)))
    hidden = [node for node, effect in effects if effect.is_gone]
    inherited = {node.mem_id: (node, e) for node, e in effects if e.is_tiny or e.is_invisible}
    for node, effect in inherited.values():
        hidden += inheriting_text(node, effect, inherited, sheet_has_sizes="font" in style_sheet)
    return hidden


def own_effect(node: LexborNode) -> Effect:
    return effect_of(node.attrs.get("style") or "")


def overridden(effect: Effect, by: Effect) -> Effect:
    return Effect(*(old if new is None else new for old, new in zip(effect, by, strict=True)))


def effect_of(style: str) -> Effect:
    if len(style) > MAX_STYLE_CHARACTERS:
        style = " ".join(style.split())[-MAX_STYLE_CHARACTERS:]
    return short_effect(style)


@lru_cache(4096)
def short_effect(style: str) -> Effect:
    said: dict[str, str] = {}  # the last word on each property holds
    for declaration in (NOISE.sub("", style) if "/*" in style else style).lower().split(";"):
        name, _, value = declaration.partition(":")
        name = name.strip().removeprefix("max-").replace("font-size", "font")
        if not (name in ("width", "height") and ZERO.fullmatch(said.get(name, ""))):
            said[name] = value.partition("!")[0].strip()
    # With only one side at zero, text spills out of the box unless that is forbidden.
    zero_sides = sum(bool(ZERO.fullmatch(said.get(side, ""))) for side in ("width", "height"))
    is_clipped = zero_sides >= (1 if said.get("overflow") == "hidden" else 2)
    is_gone = said.get("display") == "none" or is_clipped or ZERO.fullmatch(said.get("opacity", ""))
    size = said.get("font", "")
    return Effect(
        True if is_gone else False if "display" in said else None,
        said["visibility"] in ("hidden", "collapse") if "visibility" in said else None,
        None if RELATIVE.fullmatch(size) else bool(UNREADABLE.search(size)),
    )


def inheriting_text(
    root: LexborNode, effect: Effect, roots: Container[int], sheet_has_sizes: bool
) -> Iterator[LexborNode]:
    """Newsletters set size 0 on layout cells and a real size within, so only text is hidden."""
    waiting = [root]
    while waiting:
        for node in waiting.pop().iter(include_text=True, skip_empty=True):
            if node.is_text_node:
                yield node
            elif node.is_element_node and node.mem_id not in roots:
                attributes = node.attrs
                own = overridden(effect, own_effect(node)) if "style" in attributes else effect
                may_be_sized = "size" in attributes or (sheet_has_sizes and "class" in attributes)
                if own.is_invisible or (own.is_tiny and not may_be_sized):
                    waiting.append(node)


def hiding_rules(style_sheet: str) -> dict[Effect, list[str]]:
    """Simple class and id selectors. Rules inside @media hold for some screens only."""
    effects: dict[str, Effect] = {}
    depth = 0
    for rule in NOISE.sub("", style_sheet).split("}") if MAY_HIDE.search(style_sheet) else ():
        depth += rule.count("{")
        if depth == 1 and ("." in rule or "#" in rule) and (effects or MAY_HIDE.search(rule)):
            selectors, _, style = rule.partition("{")
            for name in filter(SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(","))):
                if name in effects:
                    effects[name] = overridden(effects[name], effect_of(style))
                elif any(effect := effect_of(style)) and len(effects) < MAX_HIDING_SELECTORS:
                    effects[name] = effect
        depth = max(depth - 1, 0)
    rules: dict[Effect, list[str]] = {}
    for name, effect in effects.items():
        if any(effect):  # formatting tags have been renamed, with an x
            rules.setdefault(effect, []).extend([name, f"x{name}"] if name[0].isalpha() else [name])
    return rules
