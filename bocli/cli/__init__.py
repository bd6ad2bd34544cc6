"""The command line, and the one place where an error becomes a message and an exit status."""

import errno
import gc
import os
import signal
import sys

from bocli.core.errors import BocliError

PATH_ERRORS = (errno.ENOENT, errno.EISDIR, errno.ENOTDIR)


def main() -> None:
    gc.disable()  # Most commands are over in a tenth of a second, and collecting would take a fifth of that.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if not sys.stdout.isatty():
        # A sheet has to come back as it went out, also where the system's encoding is another, as on Windows.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        from bocli.cli.app import build_app

        try:
            build_app(sys.argv[1:])(prog_name="bocli")
        finally:
            sys.stdout.flush()
            gc.freeze()  # Likewise for the last collection, at exit.
    except BocliError as error:
        _fail(str(error), error.status)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os._exit(141)  # As if by SIGPIPE, which is how a filter ends when its reader has had enough.
    except OSError as error:
        fix = "Check the path." if error.errno in PATH_ERRORS else "Check the path, its permissions and the free space."
        _fail(f"Cannot use {error.filename or 'the output'}: {error.strerror or error}. {fix}", 2)


def _fail(message: str, status: int) -> None:
    from bocli.cli.options import say

    for line in message.split("\n"):
        say(line)
    sys.stderr.flush()
    os._exit(status)  # A normal exit would flush stdout again, and report its error a second time.
