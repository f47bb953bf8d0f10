"""Files with one time on each line: KITTI's `timestamps.txt` (dates) and `times.txt` (seconds)."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np

from ..errors import InputError
from .text import read_lines


def read_stamps(path: Path, names: Sequence[str]) -> list[int]:
    """Each frame's stamp. Where some frames are missing, the others find theirs by their numbers."""
    stamps = []
    for number, line in read_lines(path):
        try:
            stamp = int(np.datetime64(line, "ns").astype(int)) if ":" in line else round(Decimal(line).scaleb(9))
            if not 0 <= stamp < 2**31 * 10**9:
                raise ValueError
            stamps.append(stamp)
        except (ValueError, ArithmeticError):
            raise InputError(f"{path}, line {number}: {line[:40]!r} is no date and no time") from None
    if len(stamps) == len(names):
        return stamps
    if beyond := [name for name in names if not name.isdecimal() or int(name) >= len(stamps)]:
        raise InputError(f"{path}: {len(stamps)} stamps for {len(names)} frames, and none for frame {beyond[0]}")
    return [stamps[int(name)] for name in names]
