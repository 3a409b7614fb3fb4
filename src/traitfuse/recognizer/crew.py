"""Processes that share the work on images. Threads cannot, as much of it holds Python's lock."""

import os
import threading
from queue import SimpleQueue

from traitfuse.core.compute import cores
from traitfuse.recognizer.model import Recognizer
from traitfuse.recognizer.remote import Remote, portable
from traitfuse.recognizer.taking import Captures, Taken, take


class Crew:
    """One hand for each core: some are helpers, and the others are the callers' own threads.

    A helper joins once it has started. What it fails at is done again here, to raise its error.
    """

    def __init__(self, helpers: int) -> None:
        self._hands, self._lock = SimpleQueue[Remote | None](), threading.Lock()
        self._helpers, self._closed = set[Remote](), not helpers
        self._owner = os.getpid()
        for _ in range(max(cores() - helpers, 1)):
            self._hands.put(None)
        for _ in range(helpers):
            self._hire()

    def take(self, recognizer: Recognizer | None, captures: Captures) -> list[Taken]:
        forked = os.getpid() != self._owner  # two processes on one pipe would swap their replies
        if self._closed or forked or not portable(recognizer, captures):
            return take(recognizer, captures)
        if (helper := self._hands.get()) is None:
            try:
                return take(recognizer, captures)
            finally:
                self._hands.put(None)
        try:
            taken = helper.take(recognizer, captures)
        except BaseException as cause:  # its pipe may hold half a frame
            self._dismiss(helper)
            self._hire()
            if not isinstance(cause, OSError | EOFError | ValueError):
                raise
            taken = None
        else:
            self._hands.put(helper)
        return taken or take(recognizer, captures)

    def close(self) -> None:
        with self._lock:
            self._closed, helpers = True, list(self._helpers)
        for helper in helpers:
            self._dismiss(helper)

    def _hire(self) -> None:
        threading.Thread(target=self._start, daemon=True).start()

    def _start(self) -> None:
        helper = None
        try:
            with self._lock:
                if self._closed:
                    return
                self._helpers.add(helper := Remote())
            helper.wait()
            self._hands.put(helper)
        except (OSError, EOFError, ValueError):  # ValueError is that of a closed pipe
            self._hands.put(None)
            if helper:
                self._dismiss(helper)

    def _dismiss(self, helper: Remote) -> None:
        helper.stop()
        with self._lock:
            self._helpers.discard(helper)
