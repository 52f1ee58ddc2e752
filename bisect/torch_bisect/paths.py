"""A path as the user wrote it."""

from pathlib import Path

from torch_bisect.errors import BadInputError


def expand_home(path: Path | str) -> Path:
    """With the home folder in the place of ~ or ~name."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise BadInputError(
            f"{path} starts with the home folder of a user who is not known. "
            "For a path in your own, start with ~/."
        ) from None
