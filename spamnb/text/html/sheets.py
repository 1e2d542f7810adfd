"""A page's style sheets, and the style that the cascade gives each element.

A selector is followed exactly if it is made of tags, classes and ids, within one another. Any
other rule, and one that is only for some screens, may or may not apply: it can then bring text
into view, but hides none.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from spamnb.text.html.css import (
    MAX_CACHED_CHARACTERS,
    Look,
    look_of,
    only_showing,
    what_matters,
    without_comments,
)
from spamnb.text.html.markup import RENAMED

MAX_STEPS = 400_000  # for all the pages of a message
MAX_RULES = 5000
MAX_SELECTORS = 100  # of one rule
MAX_SELECTOR_CHARACTERS = 200

# Compiled on first use. The "}" that an unconditional @media leaves behind does no harm.
NO_CONDITION = r"@(?:(?:charset|import)[^;{@]{0,500};|media (?:only )?(?:screen|all)\s{0,9}\{)"
NAME = r"[.#]?[\w-]+|\*"
CONDITIONAL_RULES = r"@[^{}@]*+\{(?:[^{}]*+\{[^{}]*+\})*+"
COMPOUND = r"(?a)([a-zA-Z]\w*|\*)?((?:[.#][a-zA-Z_][\w-]*)*)"
CONDITION = r"\[[^\]]*\]?|\([^)]*\)?|:[\w-]*"
NOT_AT_REST = (":hover", ":active", ":focus", ":visited", "::", ":before", ":after")

TAGS_WITH_LOOKS = {"td", "th", "tr", "table", "bdo", RENAMED["a"], RENAMED["font"], RENAMED["body"]}

Marks = frozenset[str]  # a tag, classes and an id, in lower case: {"p", ".note", "#top"}


class Selector(NamedTuple):
    rank: tuple[int, int, int]  # its ids, classes and tags
    marks: Marks  # what the element itself must have
    ancestors: tuple[Marks, ...]  # and what it must be within, from the outermost
    query: str  # finds such elements, whatever they are within
    is_exact: bool


class Rule(NamedTuple):
    selector: Selector
    place: int
    style: str


class ParsedRule(NamedTuple):
    selectors: list[Selector]
    style: str


class TooIntricateError(Exception):
    """A page would take too long."""


class Budget:
    """Counts the work on one page, in steps of about a microsecond."""

    def __init__(self, share: float, tags: int) -> None:
        self.steps_left = int(MAX_STEPS * share)
        self.walk = 5 + tags // 5  # the steps of one search of the whole tree

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooIntricateError

    def elements_in(self, root: LexborNode) -> list[LexborNode]:
        nodes = list(root.traverse())[1:]
        self.spend(len(nodes))
        return nodes


def cleaned(sheet: str) -> str:
    sheet = without_comments(sheet).replace("<!--", "").replace("-->", "")
    return re.sub(NO_CONDITION, "", sheet)


def unconditional_rules(sheet: str) -> list[str]:
    """Each as "selectors{style", but none from within an @media or the like."""
    return re.sub(CONDITIONAL_RULES, "", cleaned(sheet)).split("}")[:MAX_RULES]


class Sheet:
    """Parses a rule only when an element with one of the rule's names is asked about."""

    def __init__(self, text: str, budget: Budget) -> None:
        self.budget = budget
        self.texts = cleaned(text).split("}")
        budget.spend(5 * len(self.texts) + len(text) // 10)
        self.conditional: set[int] = set()
        self.places: dict[str, list[int]] = {}  # by each name in the rules' selectors
        names_in, depth = re.compile(NAME).findall, 0
        for place, rule in enumerate(self.texts):
            if (depth := depth + rule.count("{")) != 1:
                self.conditional.add(place)
            depth = max(depth - 1, 0)
            for name in names_in(rule.rpartition("{")[0].lower()):
                self.places.setdefault(RENAMED.get(name, name), []).append(place)

    def rules_for(self, marks: Marks) -> list[Rule]:
        """Those that fit such an element, if it is within the right others. The weakest first."""
        rules = []
        for place in {place for name in ("*", *marks) for place in self.places.get(name, ())}:
            selectors, style = parsed_rule(self.texts[place])
            self.budget.spend(5 + 5 * len(selectors) + len(self.texts[place]) // 5)
            for selector in selectors:
                if selector.marks <= marks:
                    is_sure = selector.is_exact and place not in self.conditional
                    rules.append(Rule(selector, place, style if is_sure else only_showing(style)))
        return sorted([own for own in rules if own.style], key=lambda r: (r.selector.rank, r.place))


def parsed_rule(rule: str) -> ParsedRule:
    return (parse_rule if len(rule) > MAX_CACHED_CHARACTERS else cached_parse_rule)(rule)


def parse_rule(rule: str) -> ParsedRule:
    """It has no selectors if its style does not matter."""
    head, _, style = rule.rpartition("{")
    texts = head.rpartition("{")[2].split(",") if (style := what_matters(style)) else []
    found = [selector_of(own.strip()[-MAX_SELECTOR_CHARACTERS:]) for own in texts[:MAX_SELECTORS]]
    return ParsedRule(list(filter(None, found)), style)


cached_parse_rule = lru_cache(2048)(parse_rule)  # a sender's mails share their rules


@lru_cache(4096)
def selector_of(text: str) -> Selector | None:
    if not text or text[0] == "@" or any(state in text for state in NOT_AT_REST):
        return None
    is_exact = not any(sign in text for sign in "[:+~>") and len(text) < MAX_SELECTOR_CHARACTERS
    simpler = text if is_exact else re.sub(CONDITION, "", text.replace(" [", " *["))
    chain, query = [], "*"
    for compound in re.split("[+~]", simpler)[-1].replace(">", " ").split() or ["*"]:
        if not (found := re.fullmatch(COMPOUND, compound)):
            return None
        tag = (found[1] or "").lower().strip("*")
        tag = RENAMED.get(tag, tag)
        chain.append(frozenset([tag, *re.findall(r"[.#][^.#]+", found[2].lower())]) - {""})
        query = tag + found[2] or "*"
    ids, classes = text.count("#"), sum(map(text.count, ".[:"))
    tags = sum(mark[0] not in ".#" for marks in chain for mark in marks)
    return Selector((ids, classes, tags), chain[-1], tuple(chain[:-1]), query, is_exact)


class Cascade:
    """Works out the look of one element at a time, since few elements are ever asked about."""

    def __init__(self, sheet: str, budget: Budget) -> None:
        self.sheet = Sheet(sheet, budget) if sheet else None
        self.budget = budget
        self.looks: dict[int, Look] = {}  # by element
        self.marks: dict[int, Marks] = {}
        self.answers: dict[tuple[int, tuple[Marks, ...]], bool] = {}  # of `is_within`
        self.matching: dict[Marks, list[Rule]] = {}

    def look_of(self, node: LexborNode) -> Look:
        """Its own, without what it inherits."""
        if (look := self.looks.get(key := node.mem_id)) is None:
            tag, attributes = node.tag or "", node.attrs
            style = "display:none;" if "hidden" in attributes else ""
            if tag in TAGS_WITH_LOOKS:
                style += style_of_attributes(tag, attributes.get)
            if self.sheet:
                style += self.style_from(self.sheet, node)
            if own := attributes.get("style"):
                style += what_matters(own)
            look = self.looks[key] = look_of(style if len(style) < 1000 else what_matters(style))
        return look

    def style_from(self, sheet: Sheet, node: LexborNode) -> str:
        if (rules := self.matching.get(marks := self.marks_of(node))) is None:
            rules = self.matching[marks] = sheet.rules_for(marks)
        if not rules:
            return ""
        self.budget.spend(3 * len(rules))
        return "".join([own.style for own in rules if self.is_within(node, own.selector.ancestors)])

    def is_within(self, node: LexborNode, ancestors: tuple[Marks, ...]) -> bool:
        passed, wanted = [], len(ancestors)
        while wanted and (parent := node.parent) and parent.is_element_node:
            if (key := (parent.mem_id, ancestors[:wanted])) in self.answers:
                wanted = not self.answers[key]
                break
            passed.append(key)
            node = parent
            wanted -= ancestors[wanted - 1] <= self.marks_of(node)
        if passed:
            self.budget.spend(4 * len(passed))
            self.answers.update(dict.fromkeys(passed, not wanted))
        return not wanted

    def marks_of(self, node: LexborNode) -> Marks:
        if (marks := self.marks.get(key := node.mem_id)) is None:
            tag, classes = node.tag or "", (node.attrs.get("class") or "").lower().split()
            # The parser puts an html and a body of its own around the page's, which are renamed.
            names = [RENAMED.get(tag, tag), *[f".{name}" for name in classes]]
            marks = frozenset([*names, f"#{node.id}".lower()] if node.id else names)
            self.marks[key] = marks
        return marks


def style_of_attributes(tag: str, get: Callable[[str], str | None]) -> str:
    """What HTML's own attributes say, as a style that any other outranks."""
    if tag == RENAMED["a"]:
        return "color:unknown;" if get("href") else ""
    if tag == RENAMED["font"]:
        return said("color", get("color")) + ("font:medium;" if get("size") else "")
    if tag == "bdo":
        return said("direction", get("dir")) + "unicode-bidi:override;"
    style = "background:url();" if get("background") else said("background", get("bgcolor"))
    return style + said("color", get("text")) if tag == RENAMED["body"] else style


def said(name: str, value: str | None) -> str:
    return f"{name}:{value[:30].lower().replace(';', '')};" if value else ""
