"""Lets a run follow the edits to its config."""

import time
from collections.abc import Callable
from pathlib import Path

from bocli.config import Config
from bocli.core.errors import BocliError
from bocli.study import Study

SETTLE_SECONDS = 0.2  # The first half of a file that is being saved may be a valid config too.

Load = Callable[[], tuple[Config, str]]  # The config with the command line's overrides, and the command in its file.


class ConfigFollower:
    def __init__(self, path: Path, load: Load, remark: Callable[[str], None]):
        self._path, self._load = path, load
        self._content = self._read()
        config, written = load()
        self.study = Study(config, remark)
        self.study.hold(config, written)

    def follow(self) -> None:
        """Raises BocliError if results under the new config cannot go into this history."""
        if (content := self._read()) == self._content:
            return
        for _ in range(10):
            time.sleep(SETTLE_SECONDS)
            if content == (content := self._read()):
                break
        try:
            config, written = self._load()
        except (BocliError, OSError) as error:
            for line in str(error).splitlines():
                self.study.remark(line)
            self.study.remark(f"Until {self._path} is mended, this run goes on with the config as it was.")
        else:
            if config.history != self.study.config.history:
                raise BocliError(f"{self._path} now names another history, {config.history}. Run again to use it.")
            self.study.hold(config, written)
            self.study.remark(f"{self._path} was edited. The next trial follows it.")
        self._content = content

    def _read(self) -> bytes | None:
        try:
            return self._path.read_bytes() if self._path.is_file() else None  # A pipe can be read only once.
        except OSError:
            return None
