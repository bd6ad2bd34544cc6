"""The command line, and the one place where an error becomes a message and an exit status."""

import errno
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from bocli.cli import streams
from bocli.core.errors import BocliError

PATH_ERRORS = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR)
CLOSED_PIPE = 141  # As if by SIGPIPE, which is how a filter ends when its reader has had enough.


def main() -> None:
    gc.disable()  # Most commands are over in a tenth of a second, and collecting would take a fifth of that.
    streams.prepare()
    try:
        status = _call(sys.argv[1:])
    except BocliError as error:
        _fail(str(error), error.status)
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        os._exit(CLOSED_PIPE)
    except OSError as error:
        fix = "Check the path." if error.errno in PATH_ERRORS else "Check the path, its permissions and the free space."
        _fail(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}. {fix}", 2)
    try:
        sys.stderr.flush()
    except OSError as error:  # Only remarks were lost. A normal exit would try again, and give 120.
        os._exit(status or (CLOSED_PIPE if isinstance(error, BrokenPipeError) else 0))
    sys.exit(status)


def _call(arguments: list[str]) -> int:
    from bocli.cli.app import build_app

    try:
        # Left to find the arguments itself, typer would expand *, ~ and %VAR% in them on Windows.
        build_app(arguments)(arguments, prog_name="bocli")
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Both typer and rich turn it into status 1.
            raise ending.__context__ from None
        return int(ending.code or 0)
    finally:
        sys.stdout.flush()
        gc.freeze()  # Spares the last collection, at exit.
    return 0


def _fail(message: str, status: int) -> NoReturn:
    from bocli.cli.options import say

    for line in message.split("\n"):
        say(line)
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)  # A normal exit would flush stdout again, and report its error a second time.
