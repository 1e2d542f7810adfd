"""Messages and tables as the training store keeps them."""

import io
import pickle
from itertools import chain
from typing import Any

from spamnb import zstd
from spamnb.charsets import encode
from spamnb.columns import Column, FeatureTable
from spamnb.store.plain_data import load_plain, pack_array, unpack_array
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


def unpack_mail(record: bytes) -> Mail:
    head, *pieces = (piece.decode() for piece in zstd.decompress(record).split(b"\xff"))
    return Mail(
        head, named_in(head), [Part(*pieces[at : at + 3]) for at in range(0, len(pieces), 3)]
    )


def pack_table(table: FeatureTable) -> bytes:
    columns = {name: pack_column(column) for name, column in table.columns.items()}
    data = {
        "columns": columns,
        "label_names": table.label_names,
        "labels": pack_array(table.labels),
    }
    return compress(pickle.dumps(data, protocol=4))


def unpack_table(record: bytes) -> FeatureTable:
    data = load_plain(io.BytesIO(zstd.decompress(record)))
    columns = {name: unpack_column(column) for name, column in data["columns"].items()}
    return FeatureTable(columns, data["label_names"], unpack_array(data["labels"]))


def pack_column(column: Column) -> dict[str, Any]:
    numbers = None if column.numbers is None else pack_array(column.numbers)
    return column._asdict() | {"numbers": numbers, "codes": pack_array(column.codes)}


def unpack_column(data: dict[str, Any]) -> Column:
    numbers = data["numbers"] and unpack_array(data["numbers"])
    return Column(**data)._replace(numbers=numbers, codes=unpack_array(data["codes"]))
