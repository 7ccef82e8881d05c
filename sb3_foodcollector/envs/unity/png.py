"""Compressed observations: PNGs end to end."""

import struct
from collections.abc import Iterator

from PIL import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}
_HEADER = struct.Struct(">8s8xIIBB2xB4x")
_CHUNK = struct.Struct(">I4s")


def read_pngs(data: bytes, height: int, width: int) -> Iterator[bytes]:
    """The pixels of each PNG in ``data``, row by row with the channels last.

    ``Image.open`` spends longer on a small picture's headers than on its pixels, so only those go to Pillow.
    """
    position = 0
    while position < len(data):
        signature, columns, rows, bits, colour_type, interlaced = _HEADER.unpack_from(data, position)
        if signature != _SIGNATURE or bits != 8 or colour_type not in _MODES or interlaced:
            raise ValueError("it is not a plain PNG of 8 bits a channel")
        if (rows, columns) != (height, width):
            raise ValueError(f"its PNG is {rows} x {columns} and it declares {height} x {width}")
        position += _HEADER.size
        kind, stream = b"", []
        while kind != b"IEND":
            size, kind = _CHUNK.unpack_from(data, position)
            position += _CHUNK.size + size + 4
            if kind == b"IDAT":
                stream.append(data[position - 4 - size : position - 4])
        mode = _MODES[colour_type]
        yield Image.frombytes(mode, (width, height), b"".join(stream), "zip", mode).tobytes()
