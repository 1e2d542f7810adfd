"""Where the command starts. With only the standard library, so that a delivery cannot lose mail."""

import gc
import os
import sys
from contextlib import suppress
from io import BufferedReader

from spamnb.delivery.splice import PIECE_BYTES, header_line, spliced
from spamnb.message import MAX_MESSAGE_BYTES

TRY_AGAIN = 75
# What follows one of these is a name of the user's choosing, whatever it looks like. -m is not
# among them: `-m --passthrough` is a delivery whose `$MODEL` was empty.
OPTIONS_WITH_A_NAME = (
    "--exclude --files-from --junk --label --label-column --password-command --report --socket"
    " --text-column --to --unsure-to --users"
).split()
DASHES = "-–—"  # web pages and word processors turn two hyphens into one of the others
REUSED_BYTES = 16 << 20


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads would cost every delivery, for nothing
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # unused, and it warns where /dev/shm is closed
    gc.set_threshold(50_000)  # imports and batches make many objects, and few cycles
    # Once it has freed a block this large, glibc keeps memory for reuse instead of returning it
    # after every batch. In page faults, that saves an eighth of the processor time of `classify`.
    bytes(REUSED_BYTES)
    arguments = sys.argv[1:]
    if is_delivery(arguments):
        status = deliver(arguments)
    else:
        from spamnb.cli.main import run

        status = run(arguments)
    os._exit(status)  # all is flushed, and taking numpy apart would only slow a delivery


def is_delivery(arguments: list[str]) -> bool:
    """A mistyped --passthrough counts too. Someone at a terminal who asks for help does not."""
    if {"--help", "-h"} & set(arguments) and os.isatty(0):
        return False
    options, words = [], iter(arguments)
    while (word := next(words, "--")) != "--":
        if word in OPTIONS_WITH_A_NAME:
            next(words, None)
        elif word.startswith(tuple(DASHES)):
            options.append(word.lstrip(DASHES).partition("=")[0].lower())
    return "passthrough" in options or any(map(is_mistyped_passthrough, options))


def is_mistyped_passthrough(option: str) -> bool:
    """Cut short, as `pass`, or nearly right, as `passthru`. `password` is neither."""
    from difflib import get_close_matches

    is_cut_short = len(option) > 1 and "passthrough".startswith(option)
    return is_cut_short or bool(get_close_matches(option, ["passthrough"], cutoff=0.7))


def deliver(arguments: list[str]) -> int:
    """Write the mail with its header; or, whatever goes wrong, write it as it came."""
    try:
        for descriptor in (0, 1):
            os.set_blocking(descriptor, True)
        with open(0, "rb", closefd=False) as source, open(1, "wb", closefd=False) as out:
            assert isinstance(source, BufferedReader)
            head = source.read(MAX_MESSAGE_BYTES)
            header = header_for(arguments, head)
            if header:
                out.writelines(spliced(header, head, source))
            else:
                out.write(head)
                out.writelines(iter(lambda: source.read(PIECE_BYTES), b""))
        return 0 if header else TRY_AGAIN
    except BaseException as error:
        complain(f"could not pass the mail on ({error}); it should be delivered again")
        return TRY_AGAIN


def header_for(arguments: list[str], head: bytes) -> bytes | None:
    sys.stdout = sys.stderr  # nothing but the mail may reach standard output
    try:
        from spamnb.classifying.classifier import Classifier
        from spamnb.cli.main import outcome_of

        classifier = outcome_of(arguments)
        if not isinstance(classifier, Classifier):  # the command has said what is wrong
            return None
        result = classifier.classify(head)
        return header_line(result.verdict, result.probability)
    except BaseException as error:  # a Rust panic is no Exception
        complain(f"{error!r}; the mail goes on unfiltered, so reinstall spamnb")
        return None


def complain(text: str) -> None:
    with suppress(OSError):
        os.write(2, f"spamnb: {text}\n".encode(errors="replace"))
