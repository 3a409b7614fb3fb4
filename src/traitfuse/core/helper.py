"""Another Python process, which answers frames on a pipe and ends when its parent does.

multiprocessing would run the caller's main script again, and pickle what it sends.
"""

import os
import pkgutil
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
        """It imports `module` as it starts."""
        if getattr(sys, "frozen", False):
            raise OSError("a frozen program would start itself again, and no Python")
        path = os.pathsep.join(map(str, filter(None, sys.path)))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **ONE_THREAD, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def ask(self, function: Callable[[Frame], Frame], question: Frame) -> Frame:
        """What a function at the top of its module gives there."""
        assert self._process.stdin
        for frame in (Frame(f"{function.__module__}:{function.__name__}"), question):
            self._process.stdin.write(frame.to_bytes())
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


def _answer(module: str) -> None:
    """The helper's side. The pipes get descriptors of their own, as C code may print."""
    questions, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for usual in (0, 1):
        os.dup2(2, usual)
    pkgutil.resolve_name(module)
    load_numba()
    frame = Frame(_GREETING)
    with suppress(EOFError, BrokenPipeError):
        while True:
            replies.write(frame.to_bytes())
            replies.flush()
            function = pkgutil.resolve_name(Frame.read(questions).head)
            frame = function(Frame.read(questions))


if __name__ == "__main__":
    _answer(sys.argv[1])
