"""Makes the standard streams and the locale fit for use, however the process was started."""

import os
import sys


def prepare() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Arguments, paths and commands could hold no other letters, and Python takes this setting only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # It was closed. The null device takes its descriptor, which the history might otherwise get.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if not sys.stdout.isatty():
        # A sheet has to come back as it went out, also where the system's encoding and line ends differ, as on Windows.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
