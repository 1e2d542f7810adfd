"""Pack a mail into the compressed record that the training store keeps."""

from spamnb import zstd
from spamnb.charsets import encode
from spamnb.text.headers import named_in
from spamnb.text.mime import HTML, PLAIN, Mail, Part

LEVEL, CHECKSUM = (
    zstd.CompressionParameter.compression_level,
    zstd.CompressionParameter.checksum_flag,
)
# Level 1 is a fifth smaller than -1, for 2% of the time of training. Higher ones gain little.
COMPRESSOR = zstd.ZstdCompressor(options={LEVEL: 1, CHECKSUM: 1})
SEPARATOR = b"\xff"  # no UTF-8 text has it
VERSION_2 = b"2"  # a record of version 1 opens with the headers: a line feed, or nothing


def compress(data: bytes) -> bytes:
    return COMPRESSOR.compress(data, COMPRESSOR.FLUSH_FRAME)


def pack_mail(mail: Mail) -> bytes:
    """The version, the headers, and each part's type, name, text and whether it is shown."""
    pieces = [VERSION_2, encode(mail.head)]
    for media_type, file_name, text, is_shown in mail.parts:
        pieces += [encode(media_type), encode(file_name), encode(text), b"1" * is_shown]
    return compress(SEPARATOR.join(pieces))


def unpack_mail(record: bytes, source: str = "") -> Mail:
    first, *pieces = [piece.decode() for piece in zstd.decompress(record).split(SEPARATOR)]
    if first != VERSION_2.decode():
        return Mail(first, named_in(first), parts_of_version_1(pieces), source)
    head = pieces.pop(0)
    parts = [
        Part(pieces[at], pieces[at + 1], pieces[at + 2], bool(pieces[at + 3]))
        for at in range(0, len(pieces), 4)
    ]
    return Mail(head, named_in(head), parts, source)


def parts_of_version_1(pieces: list[str]) -> list[Part]:
    """It did not say which parts are alternatives. Plain text just before HTML nearly always is."""
    rows = list(zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True))
    kinds = [(media_type, file_name) for media_type, file_name, _ in rows]
    return [
        Part(*row, is_shown=kinds[at : at + 2] != [(PLAIN, ""), (HTML, "")])
        for at, row in enumerate(rows)
    ]
