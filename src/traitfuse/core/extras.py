"""Optional dependencies, and the error that says how to install them."""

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
            f'in the clone of traitfuse, run: pip install ".[{extra}]"'
        )
