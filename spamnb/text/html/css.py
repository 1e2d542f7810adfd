"""What a CSS style says about whether an element can be seen.

A style is kept as text, cut down to the declarations that matter here. The cascade is then a
matter of joining styles, weakest first: the last word on each property holds, unless an earlier
one is !important. Pages repeat their styles, so each is parsed once.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from spamnb.text.html.colors import CLEAR, UNKNOWN, Color, blends, color_of

MAX_CACHED_CHARACTERS = 1000
LEAST_FONT_PIXELS = 3
LEAST_OPACITY = 0.1
OFF_SCREEN_PIXELS = 900
BOX_DISPLAYS = ("block", "inline-block", "flex", "inline-flex", "grid")
OFFSETS = ("left", "top", "right", "margin-left", "margin-top", "text-indent")
SIZES = ("width", "height")
MOVES = {"position", *OFFSETS}

PROPERTIES = set(
    "color background background-color background-image font font-size display visibility opacity"
    " overflow float position clip clip-path transform unicode-bidi direction max-width"
    " max-height".split()
) | {*OFFSETS, *SIZES}
LENGTH = re.compile(r"(-?(?:\d++(?:\.\d*+)?|\.\d++))([a-z%]*+)")
PIXELS = {"pt": 4 / 3, "em": 16, "rem": 16, "%": 9, "vw": 9, "vh": 9, "in": 96, "cm": 38, "mm": 4}
NO_AREA = "rect(0,0,0,0) rect(0000) rect(1,1,1,1) rect(1111) scale(0) circle(0) inset(50%)".split()


class Look(NamedTuple):
    """How an element looks. What its children inherit is None if it is as its parent's."""

    is_tiny: bool | None = None
    is_invisible: bool | None = None
    is_off_screen: bool | None = None
    color: Color | None = None
    ground: Color | None = None
    # These are its own, and hold for all that is in it.
    is_gone: bool = False
    is_clipped: bool = False  # gone, if it is a box
    is_reversed: bool = False  # shown from right to left, letter by letter

    def within(self, parent: "Look") -> "Look":
        return Look(
            parent.is_tiny if self.is_tiny is None else self.is_tiny,
            parent.is_invisible if self.is_invisible is None else self.is_invisible,
            parent.is_off_screen if self.is_off_screen is None else self.is_off_screen,
            self.color or parent.color,
            self.ground or parent.ground,
        )

    @property
    def hides_text(self) -> bool:
        if self.is_tiny or self.is_invisible or self.is_off_screen:
            return True
        return bool(self.color and blends(self.color, self.ground or UNKNOWN))

    @property
    def is_suspicious(self) -> bool:
        return self.is_gone or self.is_clipped or self.is_reversed or self.hides_text


def what_matters(style: str) -> str:
    """The declarations that bear on what is seen: "padding:0; COLOR: red" gives "color:red;"."""
    return (cut_down if len(style) > MAX_CACHED_CHARACTERS else cached_cut_down)(style)


def cut_down(style: str) -> str:
    latest = {}
    for declaration in without_comments(style).lower().split(";"):
        name, _, value = declaration.partition(":")
        if (name := name.strip()) in PROPERTIES and (value := value.strip()[:100]):
            latest[name, "!" in value] = f"{name}:{value};"
            # An ordinary size is left out, and makes many styles the same.
            if name in SIZES and value[0] in "123456789a" and not value.startswith("1p"):
                del latest[name, "!" in value]
    return "".join(latest.values())


cached_cut_down = lru_cache(4096)(cut_down)


def without_comments(text: str) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", text) if "/*" in text else text


@lru_cache(4096)
def look_of(style: str) -> Look:
    """`style` has been through `what_matters`."""
    said = values_in(style)
    display, position = said.get("display"), said.get("position")
    # With only one side at zero, text spills out of the box unless that is forbidden.
    flat_sides = 0
    if "width" in style or "height" in style:
        flat_sides = sum(
            min(pixels(said.get(side), 9), pixels(said.get(f"max-{side}"), 9)) <= 1
            for side in ("width", "height")
        )
    is_clipped = flat_sides >= (1 if said.get("overflow") == "hidden" else 2)
    is_lifted = said.get("float") in ("left", "right") or position in ("absolute", "fixed")
    shapes = (said.get("clip") if is_lifted else "", said.get("clip-path"), said.get("transform"))
    return Look(
        is_tiny=is_tiny(said["font"]) if "font" in said else None,
        is_invisible=said["visibility"] in ("hidden", "collapse") if "visibility" in said else None,
        is_off_screen=is_off_screen(said) if said.keys() & MOVES else None,
        color=color_of(said["color"]) if "color" in said else None,
        ground=ground_of(said) if "background" in style else None,
        is_gone=display == "none"
        or (is_clipped and (is_lifted or display in BOX_DISPLAYS))
        or pixels(said.get("opacity"), 1) < LEAST_OPACITY
        or any(own and own.replace("px", "").replace(" ", "") in NO_AREA for own in shapes),
        is_clipped=is_clipped and not display,
        is_reversed=said.get("direction") == "rtl" and "override" in said.get("unicode-bidi", ""),
    )


def values_in(style: str) -> dict[str, str]:
    ordinary: dict[str, str] = {}
    important: dict[str, str] = {}
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        name = name.rstrip().removesuffix("-size").removesuffix("-color")
        value, is_important, _ = value.partition("!")
        if (value := value.strip()) and value != "inherit":
            (important if is_important else ordinary)[name] = value
    return ordinary | important


def pixels(value: str | None, otherwise: float) -> float:
    """Roughly, since only the very small and the very large matter."""
    found = LENGTH.fullmatch(value) if value else None
    return float(found[1]) * PIXELS.get(found[2], 1) if found else otherwise


def is_tiny(font: str) -> bool | None:
    """`font` is a size, or has one among its words. An ordinary relative size changes nothing."""
    for word in font.partition("/")[0].split():
        if (found := LENGTH.fullmatch(word)) and (found[2] or not float(found[1])):
            if found[2] in ("em", "%"):
                return float(found[1]) < (0.2 if found[2] == "em" else 20) or None
            return pixels(word, 0) < LEAST_FONT_PIXELS
    return False


def is_off_screen(said: dict[str, str]) -> bool | None:
    """False if it may have been moved back onto the screen."""
    position = said.get("position", "static")
    names = OFFSETS[3:] if position == "static" else OFFSETS
    moves = [pixels(said.get(name), 0) * (-1 if name == "right" else 1) for name in names]
    if min(moves) <= -OFF_SCREEN_PIXELS and sum(moves) < 0:
        return True
    return False if max(moves) >= OFF_SCREEN_PIXELS or position == "fixed" else None


def ground_of(said: dict[str, str]) -> Color | None:
    if "(" in said.get("background-image", ""):
        return UNKNOWN
    return ground_in(said.get("background", "none"))


@lru_cache(1024)
def ground_in(background: str) -> Color | None:
    if "url(" in background or "gradient(" in background:
        return UNKNOWN
    first = background[: background.find(")") + 1] or background.partition(" ")[0]
    ground = CLEAR if first in ("none", "initial", "0") else color_of(first)
    return None if ground == CLEAR else ground


@lru_cache(1024)
def only_showing(style: str) -> str:
    """For a rule that may or may not apply: what it would bring into view, and no more."""
    kept = []
    for declaration in style.split(";"):
        look, name = look_of(declaration), declaration.partition(":")[0].rstrip()
        if look.color or look.ground:
            kept.append(f"{name}:unknown" + "!important" * ("!" in declaration))
        elif name in ("display", "opacity", "overflow", "max-height", "max-width", "visibility"):
            is_hiding = look.is_gone or look_of(f"overflow:hidden;{declaration}").is_clipped
            kept += [] if is_hiding or "hidden" in declaration else [declaration]
        elif look.is_tiny is False:
            kept.append(declaration)
    return "".join([f"{declaration};" for declaration in kept])
