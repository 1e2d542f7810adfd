"""Messages and tables as the training store keeps them."""

from itertools import chain

from spamnb import zstd
from spamnb.charsets import encode
from spamnb.text.headers import named_in
from spamnb.text.mime import Mail, Part

LEVEL, CHECKSUM = (
    zstd.CompressionParameter.compression_level,
    zstd.CompressionParameter.checksum_flag,
)
COMPRESSOR = zstd.ZstdCompressor(options={LEVEL: -1, CHECKSUM: 1})  # speed over size


def compress(data: bytes) -> bytes:
    return COMPRESSOR.compress(data, COMPRESSOR.FLUSH_FRAME)


def pack_mail(mail: Mail) -> tuple[bytes, int]:
    """The record, and the size of its headers."""
    pieces = [mail.head, *chain.from_iterable(mail.parts)]
    return compress(b"\xff".join(map(encode, pieces))), len(mail.head)  # no UTF-8 text has 0xFF


def unpack_mail(record: bytes, source: str = "") -> Mail:
    head, *pieces = (piece.decode() for piece in zstd.decompress(record).split(b"\xff"))
    parts = [Part(*pieces[at : at + 3]) for at in range(0, len(pieces), 3)]
    return Mail(head, named_in(head), parts, source)
