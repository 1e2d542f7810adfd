"""Take out of a page what its styles hide from the reader. In doubt, text is taken to show.

Working out the look of every element would cost more than all the rest of reading. So the few
elements that set something suspicious are found first (suspects.py). Only they get a closer look:
up for the colour and the ground that they inherit, and down for the children that undo the hiding.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from spamnb.text.folding import END_OF_REVERSAL, REVERSAL
from spamnb.text.html.colors import BLACK, WHITE
from spamnb.text.html.css import Look
from spamnb.text.html.markup import BLOCK_EDGE, BLOCKS, NEVER_SHOWN, RENAMED, SafePage
from spamnb.text.html.sheets import Budget, Cascade, TooIntricateError
from spamnb.text.html.suspects import (
    LEAST_PADDING,
    suspects_by_display,
    suspects_by_own_style,
    suspects_by_sheet,
)

FEW_TAGS = 40  # on such a page the sheet is always followed, since that is quick
WHOLE_PAGE = (RENAMED["html"], RENAMED["body"], "html", "body")  # a client may drop their styles
# Inline elements have no size to clip to, and a table's parts grow with their contents.
BOXES = set(BLOCKS) - {"table", "caption", "tr", "td", "th"}
FORMATTING = set(RENAMED.values())
HOLDS_TEXT = set(BLOCKS) - {"br", "hr", "img"}
FORCES_DISPLAY = r"display\s*+:\s*+(?!none)[\w -]{1,30}!"
# Newsletters fill out their hidden previews with these.
FILLER = " \t\n\f\xa0\xad\u034f\u2007\u200a\u200b\u200c\ufeff"
SAYS_NOTHING = Look()


class HiddenText(NamedTuple):
    node: LexborNode
    leaves_gap: bool


def take_out_hidden(tree: LexborHTMLParser, page: SafePage, sheet: str) -> str:
    """Returns the text that was taken out."""
    budget, texts, is_small = Budget(page.share, page.tags), [], page.tags < FEW_TAGS

    def follow_up(own: list[LexborNode], ruled: list[LexborNode]) -> None:
        """Following a sheet is slow, so it waits until it could hide text or bring it back."""
        hidden = Hidden(Cascade(sheet if ruled or is_small else "", budget))
        hidden.examine(own + ruled)
        if sheet and not hidden.cascade.sheet and hidden.may_be_undone_by(sheet):
            roots, hidden = hidden.roots, Hidden(Cascade(sheet, budget))
            hidden.examine(roots)
        texts.append(hidden.take_out())

    with suppress(TooIntricateError):  # the rest is then taken to show
        own = suspects_by_display(tree, budget)
        for tag in sorted(page.rare_tags & {"bdo", *NEVER_SHOWN}):
            own += tree.tags(tag)
        if own:
            follow_up(own, [])
        own = suspects_by_own_style(tree, budget)
        ruled = suspects_by_sheet(tree, sheet, budget) if sheet else []
        if own or ruled:
            follow_up(own, ruled)
    return " ".join(texts)


class Hidden:
    """Gathers what is hidden. The tree stays as it is until `take_out`."""

    def __init__(self, cascade: Cascade) -> None:
        self.cascade, self.budget = cascade, cascade.budget
        self.roots: list[LexborNode] = []  # the suspects that were found to hide or reverse text
        self.elements: list[LexborNode] = []
        self.texts: list[HiddenText] = []
        self.reversed: list[LexborNode] = []
        self.examined: set[int] = set()

    def examine(self, suspects: list[LexborNode]) -> None:
        for node in suspects:
            if node.mem_id not in self.examined and node.tag not in WHOLE_PAGE:
                self.examined.add(node.mem_id)
                self.budget.spend(5)
                if self.add(node, self.cascade.look_of(node)):
                    self.roots.append(node)

    def add(self, node: LexborNode, look: Look) -> bool:
        """Whether the element does anything to its text."""
        if look.is_gone or (look.is_clipped and node.tag in BOXES) or node.tag in NEVER_SHOWN:
            if self.may_end_sooner(node):
                return self.add_opening_text(node, leaves_gap=False)
            self.examined.update([inner.mem_id for inner in self.budget.elements_in(node)])
            self.elements.append(node)
            return True
        if look.is_reversed:
            self.reversed.append(node)
        if (look.color or look.ground) and not look.hides_text:
            look = self.with_inherited_colors(node, look)
        before = len(self.texts)
        if look.hides_text and self.may_end_sooner(node):
            self.add_opening_text(node, leaves_gap=True)
        elif look.hides_text:
            self.add_text_in(node, look)
        return look.is_reversed or len(self.texts) > before

    def with_inherited_colors(self, node: LexborNode, look: Look) -> Look:
        color, ground = look.color, look.ground
        while not (color and ground) and (parent := node.parent) and parent.is_element_node:
            self.budget.spend(1)
            node, above = parent, self.cascade.look_of(parent)
            color, ground = color or above.color, ground or above.ground
        return Look(color=color or BLACK, ground=ground or WHITE)

    def add_text_in(self, root: LexborNode, look: Look) -> None:
        """Newsletters set size 0 on layout cells and a real size within, so only text is hidden."""
        waiting = [(root, look)]
        while waiting:
            parent, look = waiting.pop()
            for node in parent.iter(include_text=True, skip_empty=True):
                if node.is_text_node:
                    self.texts.append(HiddenText(node, not look.is_tiny))
                elif node.first_child and node.mem_id not in self.examined:
                    own = self.cascade.look_of(node)
                    if own.is_gone or own.is_clipped:
                        continue  # it is a suspect itself
                    if (own := look if own == SAYS_NOTHING else own.within(look)).hides_text:
                        self.examined.add(node.mem_id)
                        waiting.append((node, own))

    def add_opening_text(self, node: LexborNode, leaves_gap: bool) -> bool:
        if not ((first := node.first_child) and first.is_text_node):
            return False
        self.texts.append(HiddenText(first, leaves_gap))
        return True

    def may_end_sooner(self, node: LexborNode) -> bool:
        """Whether a browser may have closed this element before our parser did.

        There a link ends at the next link, and </b> ends its element even from within a block.
        Under their new names (see markup.py) they run on, to the end of their parent.
        """
        if node.tag not in FORMATTING:
            return False
        tags = {inner.tag for inner in self.budget.elements_in(node)}
        if node.tag in tags and node.tag in (RENAMED["a"], RENAMED["nobr"]):
            return True
        return node.next is None and not HOLDS_TEXT.isdisjoint(tags)

    def may_be_undone_by(self, sheet: str) -> bool:
        """A rule can restyle what inherits its look, but must be !important to beat a style."""
        if any((own.node.text_content or "").strip(FILLER) for own in self.texts):
            return True
        long = [node for node in self.elements if len(node.text().strip(FILLER)) >= LEAST_PADDING]
        if any("style" not in node.attrs for node in long):
            return True
        return bool(long and re.search(FORCES_DISPLAY, sheet.lower()))

    def take_out(self) -> str:
        texts = []
        for node in self.reversed:
            node.insert_before(REVERSAL)
            node.insert_after(END_OF_REVERSAL)
        for node, leaves_gap in self.texts:
            texts.append(node.text_content or "")
            if leaves_gap:
                node.insert_before(" ")
            node.decompose(recursive=False)
        # A block that is gone parts no words.
        edges = {
            before.mem_id: before
            for node in self.elements
            if node.tag in BLOCKS and (before := node.prev)
        }
        for node in self.elements:
            texts.append(node.text())
            node.decompose(recursive=False)
        for node in edges.values():
            if node.parent and (text := node.text_content or "").endswith(BLOCK_EDGE):
                node.replace_with(text[:-1])
        return " ".join(texts)
