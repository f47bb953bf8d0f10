"""Reading the text files that come with images."""

from pathlib import Path

from ..errors import InputError

MAX_BYTES = 64 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a text file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Each line that is neither blank nor a `#` comment, stripped, with its number."""
    lines = enumerate((line.strip() for line in read_text(path).splitlines()), start=1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]
