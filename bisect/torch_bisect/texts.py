"""A text file of the user's, however it was saved."""

from pathlib import Path

from torch_bisect.errors import BadInputError


def read_file(path: Path, megabytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(megabytes * 10**6 + 1)
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > megabytes * 10**6:
        raise BadInputError(f"{path} is too large: it may be {megabytes} MB at most.")
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes) -> str:
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", errors="replace")
    for encoding, high_bytes in (("utf-16-le", data[1:400:2]), ("utf-16-be", data[:400:2])):
        if high_bytes.count(0) > len(high_bytes) / 2 and b"\0\0\0" not in data[:400]:
            return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
