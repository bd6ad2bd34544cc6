"""Turns the signals that cancel a run into a flag, so that the run can end in good order."""

import signal
from collections.abc import Callable
from typing import Any


class Cancellation:
    def __init__(self, wake: Callable[[], None] = lambda: None):
        self.signal = 0  # The first that came.
        self._wake = wake
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "Cancellation":
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # It stays ignored under nohup.
            numbers.append(signal.SIGHUP)
        self._handlers = {number: signal.signal(number, self._catch) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def is_set(self) -> bool:
        return bool(self.signal)

    def _catch(self, number: int, frame: object) -> None:
        self.signal = self.signal or number
        self._wake()
