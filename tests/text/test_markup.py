import random
import re

from spamnb.text.html.markup import BLOCKS, RENAMED, made_safe


def test_exactly_the_known_tags_are_edited():
    def edited(tag):
        slash, name = tag[1], tag[2].lower()
        if name in RENAMED:
            return f"<{slash}{RENAMED[name][0]}{tag[2][1:]}"
        return "\f" * (name in BLOCKS) + tag[0]

    chance = random.Random(2)
    names = [*BLOCKS, *RENAMED, "span", "style", "ax", "tds", "h7", "é", "!--"]
    for _ in range(200):
        page = "".join(
            f"<{chance.choice(['', '/'])}{chance.choice([name, name.upper()])}{ending}"
            for name, ending in zip(
                chance.choices(names, k=20),
                chance.choices([">", "/>", " x=1>", "\n>", "\t>text"], k=20),
                strict=True,
            )
        )
        assert made_safe(page.encode(), 1).html.decode() == re.sub(r"<(/?)([^\s/>]+)", edited, page)


def test_attributes_cannot_pile_up_on_one_element():
    for attribute in ("a{} ", "a{}/", 'a{}=""', "'\" "):
        attributes = "".join(map(attribute.format, range(100_000)))
        assert len(made_safe(f"<p {attributes}>".encode(), 1).html) < 1000
    assert not re.search(b"<html|<body", made_safe(b"<html a><body b>" * 9, 1).html)
