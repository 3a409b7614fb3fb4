"""Optional dependencies, and the error that says how to install them."""

import json
from importlib.util import find_spec

from traitfuse.core.errors import MissingExtra

MODULES = {
    "face": ("onnx", "onnxruntime"),
    "network": ("onnxruntime",),
    "train": ("torch", "onnx", "onnxruntime"),
    "baselines": ("torch", "torchvision"),
    "server": ("fastapi", "uvicorn", "python_multipart", "prometheus_client"),
    "postgresql": ("psycopg",),
    "cluster": ("distributed",),
    "heic": ("pillow_heif",),
    "wsq": ("_wsq",),
}


def require(extra: str, purpose: str) -> None:
    if missing := [name for name in MODULES[extra] if not find_spec(name)]:
        raise MissingExtra(
            f"{purpose} needs the {extra!r} extra, as {missing[0]} is not installed; "
            f"{_advice(extra)}"
        )


def _advice(extra: str) -> str:
    """It names where traitfuse came from, as its bare name may find another package in an index."""
    from importlib.metadata import distributions

    notes = (each.read_text("direct_url.json") for each in distributions(name="traitfuse"))
    origin = json.loads(next(notes, None) or "{}")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    elif "archive_info" in origin:
        url = origin["url"]
    else:
        return f'in the clone of traitfuse, run: pip install ".[{extra}]"'
    return f'run: pip install "traitfuse[{extra}] @ {url}"'
