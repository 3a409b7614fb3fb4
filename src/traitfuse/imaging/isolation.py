"""Run a C decoder in a process of its own, where a damaged file can harm nothing else.

One that was reused would start sooner, but would carry one file's damage over to the next.
"""

import subprocess
import sys

from traitfuse.core.errors import BadImage, MissingExtra

PATIENCE = 120  # s; the largest image allowed takes a few

# The reply begins with a byte that says the decoder loaded, so that a broken installation is not
# blamed on the file. It has a descriptor of its own, as the C code may print to the usual one.
FRAME = """
import sys
if sys.platform == "win32":
    import nt as os
else:
    import posix as os  # importing `os` itself would slow the start
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the image
reply = open(os.dup(1), "wb")
os.dup2(2, 1)
sys.path += sys.argv[1:]
import {module} as decoder
reply.write(b"!")
reply.flush()
data = sys.stdin.buffer.read()
{code}
reply.close()
os._exit(0)
"""


def run_decoder(format: str, module: str, code: str, data: bytes) -> memoryview:
    """`code` has the module as `decoder` and the file as `data`, and writes to `reply`."""
    script = FRAME.format(module=module, code=code)
    try:
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-c", script, *filter(None, sys.path)],
            input=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE,
            start_new_session=True,  # or Ctrl-C would stop it, and pass for damage
        )
    except subprocess.TimeoutExpired:
        raise BadImage(f"the {format} image was not decoded within {PATIENCE} s") from None
    if not result.stdout:
        raise MissingExtra(f"the {format} decoder, {module}, does not start; install it again")
    if result.returncode:
        raise BadImage(f"the {format} image is damaged: its tables or pixel data cannot be decoded")
    return memoryview(result.stdout)[1:]
