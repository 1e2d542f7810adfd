"""Records as plain data, and an unpickler that opens nothing else."""

import pickle
from typing import IO, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

NUMBER_TYPES = ("<u8", "<u2", "<i4", "<i8", "<f4", "<f8")


class NamesCodeError(pickle.UnpicklingError):
    pass


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise NamesCodeError(f"{module}.{name}")


def load_plain(file: IO[bytes]) -> Any:
    return PlainUnpickler(file).load()


def pack_array(array: NDArray[Any]) -> dict[str, Any]:
    little = array.astype(array.dtype.newbyteorder("<"), copy=False)
    data = little.tobytes()
    return {"type": little.dtype.str, "shape": list(array.shape), "data": data, "sum": total(data)}


def unpack_array(packed: dict[str, Any]) -> NDArray[Any]:
    if packed["type"] not in NUMBER_TYPES or total(packed["data"]) != packed["sum"]:
        raise ValueError("an array is damaged")
    return np.frombuffer(packed["data"], packed["type"]).reshape(packed["shape"])


def total(data: bytes) -> int:
    """A checksum cheap enough for every delivery."""
    whole = len(data) // 8
    return int(np.frombuffer(data, "<u8", whole).sum()) + int.from_bytes(data[whole * 8 :])
