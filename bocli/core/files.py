"""A sheet that the config names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bocli.core.errors import BocliError

MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class NamedFile:
    """It is read when first needed, and only once, so that its digest is of what the search went by."""

    name: str  # As it is written in the config,
    key: str  # under this key.
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def content(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise BocliError(
                f"{self} cannot be read: {error.strerror}. Put it there, or correct `{self.key}`."
            ) from None
        if len(content) > MAX_BYTES:
            raise BocliError(f"{self} is larger than {MAX_BYTES:,} bytes. Keep fewer rows or columns.")
        return content
