"""Another Python process, which answers frames on a pipe and ends when its parent does.

multiprocessing would run the caller's main script again, and pickle what it sends.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from typing import cast

from traitfuse.core.compute import ONE_THREAD, load_numba
from traitfuse.core.frames import Frame

_GREETING = os.path.realpath(__file__)


class Helper:
    """For one thread at a time. Raises `OSError` or `EOFError` if the process is lost."""

    def __init__(self, module: str) -> None:
        """`module` calls `answer` when it is run."""
        if getattr(sys, "frozen", False):
            raise OSError("a frozen program would start itself again, and no Python")
        path = os.pathsep.join(map(str, filter(None, sys.path)))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **ONE_THREAD, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def ask(self, question: Frame) -> Frame:
        assert self._process.stdin
        self._process.stdin.write(question.to_bytes())
        self._process.stdin.flush()
        return self._reply()

    def wait(self) -> None:
        """Until it has started, and only with this very copy of traitfuse."""
        if self._reply().head != _GREETING:
            raise OSError("the helper has found another traitfuse")

    def _reply(self) -> Frame:
        return Frame.read(cast(BufferedReader, self._process.stdout))

    def stop(self) -> None:
        """Any thread may call this."""
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes, and waits
            pass


def answer(reply: Callable[[Frame], Frame]) -> None:
    """The helper's side. The pipes get descriptors of their own, as C code may print."""
    questions, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for usual in (0, 1):
        os.dup2(2, usual)
    load_numba()
    frame = Frame(_GREETING)
    with suppress(EOFError, BrokenPipeError):
        while True:
            replies.write(frame.to_bytes())
            replies.flush()
            frame = reply(Frame.read(questions))
