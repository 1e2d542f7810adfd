"""The standard library's zstd, or its backport."""

import sys

if sys.version_info >= (3, 14):
    from compression.zstd import CompressionParameter, ZstdCompressor, ZstdError, decompress, open
else:
    from backports.zstd import CompressionParameter, ZstdCompressor, ZstdError, decompress, open

__all__ = ["CompressionParameter", "ZstdCompressor", "ZstdError", "decompress", "open"]
