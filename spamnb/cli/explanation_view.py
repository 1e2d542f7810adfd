"""An explanation, for people to read."""

from rich.text import Text

from spamnb.classifying.explanation import Evidence, Explanation
from spamnb.cli.aligned import Cell, bar, print_table
from spamnb.cli.output import console
from spamnb.printable import listed, printable

TOWARD, AGAINST = "red", "green"
VERDICT_STYLES = {"spam": TOWARD, "ham": AGAINST, "unsure": "yellow"}
# From faint to strong, with black text so that they suit dark and light terminals.
SHADES = {True: ("#ffd7d7", "#ffafaf", "#ff8787"), False: ("#d7ffd7", "#afffaf", "#5fd787")}
SHOWN_WORDS = 400


class Viewer:
    def __init__(self, top: int) -> None:
        self.top, self.console = top, console()

    def __call__(self, explanation: Explanation) -> str:
        with self.console.capture() as capture:
            self.show(explanation)
            self.console.print()
        return capture.get()

    def show(self, explanation: Explanation) -> None:
        result, tokens = explanation.result, explanation.tokens
        verdict = (result.verdict, f"bold {VERDICT_STYLES.get(result.verdict, '')}")
        chance = f"  probability {result.probability:.4f}  {printable(result.source)}"
        self.console.print(Text.assemble(verdict, chance), soft_wrap=True)
        toward = [token for token in tokens if token.log_odds > 0][: self.top]
        against = [token for token in tokens if token.log_odds < 0][: self.top]
        largest = abs(tokens[0].log_odds) if tokens else 0
        self.show_tokens(f"Toward {explanation.toward}", toward, largest, TOWARD)
        self.show_tokens(f"Toward {explanation.against}", against, largest, AGAINST)
        self.show_sum(explanation, toward + against)
        if self.console.is_terminal and (passages := explanation.passages()):
            self.console.print("\nThe text as it was read", style="bold")
            self.console.print(shaded(passages))

    def show_tokens(self, title: str, tokens: list[Evidence], largest: float, style: str) -> None:
        rows: list[list[Cell]] = [
            [
                f"{token.log_odds:+.2f}",
                bar(abs(token.log_odds), largest, style),
                printable(token.token),
                token.part,
                listed(dict(reversed(token.held_by.items()))) if token.held_by else "",
            ]
            for token in tokens
        ]
        if rows:
            header = ["weight", "", "token", "found in", "held by" if tokens[0].held_by else ""]
            print_table(self.console, title, header, rows, slice(1))

    def show_sum(self, explanation: Explanation, shown: list[Evidence]) -> None:
        parts = explanation.parts
        others = len(explanation.tokens) - len(shown) + explanation.unlisted
        shown_sum = sum(token.log_odds for token in shown)
        odds = f"log odds of {explanation.toward} against {explanation.against}"
        sums = {
            "the tokens above": shown_sum,
            f"{others:,} other tokens": sum(parts.values()) - shown_sum if others else 0,
            "bias": explanation.bias,
            odds: explanation.result.log_odds,
        }
        rows = [[f"{value:+.2f}", name] for name, value in sums.items()]
        print_table(self.console, "The sum", ["", ""], rows, slice(1))
        largest = max(map(abs, parts.values()), default=0)
        subtotals: list[list[Cell]] = [
            [f"{value:+.2f}", bar(abs(value), largest, TOWARD if value > 0 else AGAINST), name]
            for name, value in sorted(parts.items(), key=lambda part: -part[1])
        ]
        if parts and "columns" not in parts:
            print_table(self.console, "By part", ["", "", ""], subtotals, slice(1))


def shaded(passages: list[list[tuple[str, float]]]) -> Text:
    largest = max(abs(share) for passage in passages for _, share in passage) or 1
    lines = []
    for passage in passages:
        line = Text()
        for word, share in passage[:SHOWN_WORDS]:
            level = sum(abs(share) / largest > step for step in (0.12, 0.35, 0.65))
            line.append(" " * word.startswith(" "))
            style = f"black on {SHADES[share > 0][level - 1]}" if level else ""
            line.append(printable(word.lstrip()), style)
        lines.append(line)
    return Text("\n\n").join(lines)
