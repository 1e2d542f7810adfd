"""What CSS says about hiding: one style's effect, and a sheet's simple rules."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from spamnb.text.markup import RENAMED

MAX_HIDING_SELECTORS = 50
MAX_STYLE_CHARACTERS = 2000
BOX_DISPLAYS = ("block", "inline-block", "flex", "inline-flex", "grid")

# The "}" that an unconditional @media leaves behind closes nothing, and does no harm.
NOISE = re.compile(
    r"/\*.*?(?:\*/|\Z)|<!--|-->|@(?:charset|import)[^;{]{0,500};"
    r"|@media (?:only )?(?:screen|all)\s{0,9}\{",
    re.DOTALL,
)
ZERO = re.compile(r"0*\.?0+[a-z%]*")
UNREADABLE = re.compile(r"(?:^| )(?:0*\.?0+[a-z%]*|(?:0?\.\d+|1)p[xt])(?:[/ ]|$)")
RELATIVE = re.compile(r"[\d.]+(?:em|%)|inherit|")
# A quick test that most styles fail: a property's last letters, and the start of a hiding value.
MAY_HIDE = re.compile(
    r":(?:(?<=[yY\s/]:)|(?<=[zZ][eE]:|[nN][tT]:)|(?<=[hH][tT]:|[tT][hH]:)(?!\s*1))"
    r"\s*(?:[0./]|1[pP]|[nN][oO][nNrR]|[hH][iI]|[cC][oO][lL])"
)
SIMPLE_SELECTOR = re.compile(r"([a-z]*)([.#][a-z_][\w-]*)", re.ASCII | re.IGNORECASE)
SETS_SIZE = re.compile(r"font(?:-size)?\s{0,9}:")
WHOLE_TAG = re.compile(r"(?<![\w.#-])([a-z]\w{0,9}|\*)\s{0,9}[,{]")


class Effect(NamedTuple):
    """Each is True if the style hides in that way, False if it shows, and None if it is silent."""

    is_gone: bool | None = None  # with all that is in it
    is_forced: bool | None = None  # likewise, whatever an ordinary `display` says
    is_clipped: bool | None = None  # likewise, if it is a box
    is_invisible: bool | None = None  # these two are inherited, and a child can undo them
    is_tiny: bool | None = None

    def overridden(self, by: "Effect") -> "Effect":
        return Effect(*[old if new is None else new for old, new in zip(self, by, strict=True)])


def effect_of(style: str) -> Effect:
    if len(style) > MAX_STYLE_CHARACTERS:
        style = " ".join(style.split())[-MAX_STYLE_CHARACTERS:]
    return short_effect(style)


@lru_cache(4096)
def short_effect(style: str) -> Effect:
    said: dict[str, str] = {}  # the last word on each property holds
    important_display = None
    for declaration in (NOISE.sub("", style) if "/*" in style else style).lower().split(";"):
        name, _, value = declaration.partition(":")
        name = name.strip().removeprefix("max-").replace("font-size", "font")
        if not (name in ("width", "height") and ZERO.fullmatch(said.get(name, ""))):
            said[name] = value.partition("!")[0].strip()
        if name == "display" and "!" in value:
            important_display = said[name]
    # With only one side at zero, text spills out of the box unless that is forbidden.
    zero_sides = sum(bool(ZERO.fullmatch(said.get(side, ""))) for side in ("width", "height"))
    is_clipped = zero_sides >= (1 if said.get("overflow") == "hidden" else 2)
    display, size = said.get("display"), said.get("font", "")
    is_lifted = said.get("float") in ("left", "right") or said.get("position") == "absolute"
    is_box = display in BOX_DISPLAYS or is_lifted
    is_forced = important_display == "none" or bool(ZERO.fullmatch(said.get("opacity", "")))
    return Effect(
        True if display == "none" or (is_clipped and is_box) else False if display else None,
        is_forced if important_display or "opacity" in said else None,
        (is_clipped and not display) or None,
        said["visibility"] in ("hidden", "collapse") if "visibility" in said else None,
        None if RELATIVE.fullmatch(size) else bool(UNREADABLE.search(size)),
    )


class Sheet:
    """Class and id rules, from the first that hides."""

    def __init__(self, text: str) -> None:
        self.text, self.has_fonts = text, "font" in text
        self.hiding: set[str] = set()
        self.rules: dict[str, tuple[int, Effect]] = {}  # by selector: its last place, and effect
        depth = 0
        rules = NOISE.sub("", text).split("}") if MAY_HIDE.search(text) else ()
        for place, rule in enumerate(rules):
            depth += rule.count("{")
            may_be_simple = depth == 1 and ("." in rule or "#" in rule)
            if may_be_simple and (self.rules or MAY_HIDE.search(rule)):
                selectors, _, style = rule.partition("{")
                self.add(place, selectors, effect_of(style))
            elif depth == 2 and self.rules and "display" in rule:  # for some screens: it only shows
                head, _, style = rule.rpartition("{")
                if not any(effect := effect_of(style)):
                    self.add(place, head.rpartition("{")[2], effect)
            depth = max(depth - 1, 0)

    def add(self, place: int, selectors: str, effect: Effect) -> None:
        for found in map(SIMPLE_SELECTOR.fullmatch, map(str.strip, selectors.split(","))):
            if found and (self.rules or any(effect)):
                name = RENAMED.get(found[1].lower(), found[1]) + found[2]
                _, earlier = self.rules.get(name.lower(), (0, Effect()))
                self.rules[name.lower()] = place, earlier.overridden(effect)
                if any(effect) and len(self.hiding) < MAX_HIDING_SELECTORS:
                    self.hiding.add(name)

    def effect_on(self, tag: str, classes: str, id_: str) -> Effect:
        """By the cascade: an id outranks a class, a tag adds rank, and of equals the last holds."""
        marks = {f"#{id_.lower()}", *[f".{name}" for name in classes.lower().split()]}
        matching = [
            (mark[0] == "#", prefix, *self.rules[prefix + mark])
            for mark in marks
            for prefix in ("", tag)
            if prefix + mark in self.rules
        ]
        effect = Effect()
        for *_, own in sorted(matching, key=lambda rule: rule[:3]):
            effect = effect.overridden(own)
        return effect

    @cached_property
    def tags_with_fonts(self) -> set[str]:
        rules = [rule for rule in self.text.lower().split("}") if SETS_SIZE.search(rule)]
        heads = "".join([rule.rpartition("{")[0] + "{" for rule in rules])
        return {RENAMED.get(tag, tag) for tag in WHOLE_TAG.findall(heads)}
