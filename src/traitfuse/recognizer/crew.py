"""Processes that share the work on images. Threads cannot, as much of it holds Python's lock."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import PriorityQueue
from typing import TypeVar

from traitfuse.core.compute import cores
from traitfuse.recognizer.model import Recognizer
from traitfuse.recognizer.remote import Remote, portable
from traitfuse.recognizer.taking import Captures, Taken, take

Result = TypeVar("Result")

LOST = OSError, EOFError, ValueError  # the last is that of a closed pipe


@dataclass(order=True)
class _Hand:
    number: int
    helper: Remote | None = None
    """Without one, as while it starts, the caller's own thread does the work."""


class Crew:
    """One hand for each core, of which some have helpers."""

    def __init__(self, helpers: int) -> None:
        self._hands = PriorityQueue[_Hand]()  # helpers first, and the same few, which stay warm
        self._lock = threading.Lock()
        self._helpers, self._closed = set[Remote](), not helpers
        self._owner, self._working = os.getpid(), set[int]()
        for number in range(max(cores(), helpers)):
            self._hands.put(hand := _Hand(number))
            if number < helpers:
                self._hire(hand)

    def take(self, recognizer: Recognizer | None, captures: Captures) -> list[Taken]:
        if self._closed or not portable(recognizer, captures):
            return take(recognizer, captures)
        return self.run(
            lambda helper: helper.take(recognizer, captures), lambda: take(recognizer, captures)
        )

    def run(self, there: Callable[[Remote], Result | None], here: Callable[[], Result]) -> Result:
        """With the next free hand. If its helper gives None or is lost, the work is done here."""
        forked = os.getpid() != self._owner  # two processes on one pipe would swap their replies
        if self._closed or forked or (thread := threading.get_ident()) in self._working:
            return here()
        hand = self._hands.get()
        self._working.add(thread)
        try:
            result = self._ask(hand, there)
            return here() if result is None else result
        finally:
            self._working.remove(thread)
            self._hands.put(hand)

    def close(self) -> None:
        with self._lock:
            self._closed, helpers = True, list(self._helpers)
        for helper in helpers:
            self._dismiss(helper)

    def _ask(self, hand: _Hand, there: Callable[[Remote], Result | None]) -> Result | None:
        if (helper := hand.helper) is None:
            return None
        try:
            return there(helper)
        except BaseException as cause:  # its pipe may hold half a frame
            hand.helper = None
            self._dismiss(helper)
            self._hire(hand)
            if not isinstance(cause, LOST):
                raise
            return None

    def _hire(self, hand: _Hand) -> None:
        threading.Thread(target=self._start, args=[hand], daemon=True).start()

    def _start(self, hand: _Hand) -> None:
        helper = None
        try:
            with self._lock:
                if self._closed:
                    return
                self._helpers.add(helper := Remote())
            helper.wait()
            hand.helper = helper
        except LOST:
            if helper:
                self._dismiss(helper)

    def _dismiss(self, helper: Remote) -> None:
        helper.stop()
        with self._lock:
            self._helpers.discard(helper)
