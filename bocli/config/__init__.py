"""The config: `document` reads YAML, `schema` names the keys, and `checks` relates them to each other.

`entry` and `results` check the points and results that a user types, and `sheets` reads a sheet of them.
"""

from bocli.config.checks import Config, build_config
from bocli.config.document import read_document

__all__ = ["Config", "build_config", "read_document"]
