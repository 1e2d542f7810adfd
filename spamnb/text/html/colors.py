"""Colours as CSS and HTML write them, and whether text in one can be read on another."""

import re
from functools import lru_cache

LEAST_DIFFERENCE = 36  # in any of red, green and blue: #ddd on white cannot be read, #ccc can


# 0x1RRGGBB: the leading 1 keeps black from being false, and whole numbers are quick to look up.
Color = int
WHITE, BLACK = 0x1FFFFFF, 0x1000000
UNKNOWN = -1  # such as an image. Nothing blends with it.
CLEAR = -2  # text in it is never seen
NAMES = (
    "white fff black 000 red f00 lime 0f0 blue 00f yellow ff0 aqua 0ff cyan 0ff fuchsia f0f"
    " magenta f0f silver c0c0c0 gray 808080 grey 808080 maroon 800000 green 008000 navy 000080"
    " olive 808000 purple 800080 teal 008080 orange ffa500"
).split()
PALE = (
    "aliceblue azure beige cornsilk floralwhite ghostwhite honeydew ivory lavender lavenderblush"
    " lightcyan lightyellow linen mintcream oldlace seashell snow whitesmoke"
).split()
DIGITS = dict(zip(NAMES[::2], NAMES[1::2], strict=True)) | dict.fromkeys(PALE, "f8f8f8")


@lru_cache(1024)
def color_of(value: str) -> Color:
    """`value` is in lower case."""
    if (value := value.strip()) == "transparent":
        return CLEAR
    digits = DIGITS.get(value) or value.removeprefix("#")
    if len(digits) in (3, 4, 6, 8) and not digits.strip("0123456789abcdef"):
        if len(digits) < 6:
            digits = "".join([digit * 2 for digit in digits])
        return mixed(int(digits[:6], 16), int(digits[6:] or "ff", 16) / 255)
    if not value.startswith(("rgb", "hsl")):
        return UNKNOWN
    found = re.findall(r"(\d{0,5}\.?\d{1,20})(%?)", value[:100])
    if len(found) not in (3, 4):
        return UNKNOWN
    wholes = (255, 255, 255, 1) if value[0] == "r" else (360, 100, 100, 1)
    *shares, opacity = [
        min(float(number) / (100 if percent else whole), 1)
        for (number, percent), whole in zip([*found, ("1", "")], wholes, strict=False)
    ]
    if value[0] == "h":
        from colorsys import hls_to_rgb

        shares = list(hls_to_rgb(shares[0], shares[2], shares[1]))
    return mixed(int.from_bytes([round(255 * share) for share in shares]), opacity)


def mixed(red_green_blue: int, opacity: float) -> Color:
    return CLEAR if opacity < 0.1 else BLACK | red_green_blue if opacity > 0.9 else UNKNOWN


@lru_cache(4096)
def blends(text: Color, ground: Color) -> bool:
    """Whether text of one colour is lost on a ground of the other."""
    if min(text, ground) < 0:
        return text == CLEAR
    pairs = zip(text.to_bytes(4), ground.to_bytes(4), strict=True)
    return max(abs(a - b) for a, b in pairs) <= LEAST_DIFFERENCE
