"""When watches and followers poll: when the kernel reports a change, or else on a timer.

Only a thread of our own waits in the bridge. The app's threads and tasks wait in Python, which
lets Ctrl-C, cancelling and `close` in.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from ._native import Notifier

_LONGEST_WAIT = 0.1 if os.name == "nt" else threading.TIMEOUT_MAX
"""On Windows, Ctrl-C does not end a wait for a queue."""


class Ticks:
    """One thread serves all the pauses of a session, and runs only while there are any."""

    def __init__(self, notifier: Notifier | None) -> None:
        self._notifier = notifier
        self._pauses: set[Pause] = set()
        self._is_running = False
        self._lock = threading.Lock()

    def add(self, pause: "Pause") -> None:
        with self._lock:
            self._pauses.add(pause)
            if (notifier := self._notifier) is None:
                pause.end()
            elif not self._is_running:
                threading.Thread(
                    None, self._run, "statekeep-ticks", [notifier], daemon=True
                ).start()
                self._is_running = True

    def remove(self, pause: "Pause") -> None:
        # It takes no lock, since a finalizer or a signal's handler may call it at any point.
        self._pauses.discard(pause)

    def end(self) -> None:
        """Ends every pause, once the session has closed."""
        self._notifier = None
        for pause in self._pauses.copy():
            pause.end()

    def _run(self, notifier: Notifier) -> None:
        while True:
            notifier.wait()
            with self._lock:
                if not self._pauses:
                    self._is_running = False
                    return
            for pause in self._pauses.copy():
                pause.ring()


class Pause:
    """A follower's wait between two polls. A tick since the last wait ends the next one."""

    def __init__(self, ticks: Ticks) -> None:
        self._ticks = ticks
        self._is_listening = False
        # A tick may have come just before the first wait began to listen.
        self._is_due = True
        self._has_ended = False
        self._wakers: set[Callable[[], object]] = set()

    def wait(self, timeout: float) -> None:
        woken: SimpleQueue[None] = SimpleQueue()
        with self.waking(lambda: woken.put(None)), suppress(Empty):
            woken.get(timeout=min(timeout, _LONGEST_WAIT))

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Has `wake` called, on any thread, when the wait in this block should end."""
        if not self._is_listening:
            self._ticks.add(self)
            self._is_listening = True
        self._wakers.add(wake)
        try:
            if self._has_ended:
                self.end()
            elif self._is_due:
                wake()
            yield
        finally:
            self._wakers.discard(wake)
            self._is_due = False

    def ring(self) -> None:
        self._is_due = True
        for wake in self._wakers.copy():
            wake()

    def end(self) -> None:
        """Ends this wait, and all later ones."""
        self._has_ended = True
        self._ticks.remove(self)
        self.ring()
