"""Multipart bodies, which stay in memory. A part is its bytes: never a path or a URL."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from traitfuse.core.errors import BadInput
from traitfuse.core.limits import MAX_PARTS, MAX_PIXELS, MAX_TEXT_BYTES
from traitfuse.core.parts import Part
from traitfuse.imaging.size import pixel_count
from traitfuse.service.errors import Refusal, invalid
from traitfuse.service.forms import Form

MAX_FIELDS = MAX_PARTS + 8

Fields = TypeVar("Fields", bound=Form)


@dataclass(frozen=True)
class Upload:
    boundary: bytes
    chunks: Sequence[bytes]
    max_pixels: int

    @classmethod
    async def of(cls, request: Request, max_pixels: int) -> "Upload":
        if request.scope["query_string"]:  # or a stricter fmr there would be lost unseen
            raise BadInput("this route takes its fields in the form, and none in the URL")
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise Refusal("not_multipart", "send the body as multipart/form-data, with a boundary")
        return cls(options[b"boundary"], [chunk async for chunk in request.stream()], max_pixels)

    def read(self, kind: type[Fields]) -> tuple[Fields, list[Part]]:
        """The fields that `kind` names. Every other one is an image, named by its part's key."""
        texts, images = dict[str, str](), list[tuple[str, bytes]]()
        for name, value in split(self.boundary, self.chunks):
            if name not in kind.model_fields:
                images.append((name, value))
            elif name in texts:
                raise BadInput(f"{name} is given twice")
            else:
                texts[name] = _text(value, name)
        try:
            form = kind.model_validate(texts)
        except ValidationError as cause:
            raise invalid(cause.errors()) from None
        try:
            parts = [Part.of(key, data, form.dpi) for key, data in images]
        except BadInput as cause:
            others = ", ".join(kind.model_fields)
            raise BadInput(f"{cause} (the fields that are not images are {others})") from None
        if len(images) * MAX_PIXELS <= self.max_pixels:  # the loader holds each to its own limit
            return form, parts
        if (pixels := sum(pixel_count(data) for _, data in images)) > self.max_pixels:
            limit = f"the limit of {self.max_pixels:,}"
            raise Refusal("too_large", f"the images have {pixels:,} pixels in all, over {limit}")
        return form, parts


@dataclass
class _Field:
    headers: list[tuple[bytearray, bytearray]] = field(default_factory=list)
    pieces: list[memoryview] = field(default_factory=list)

    @property
    def name(self) -> str:
        headers = {bytes(name).lower(): bytes(value) for name, value in self.headers}
        _, options = parse_options_header(headers.get(b"content-disposition"))
        if b"name" not in options:
            raise Refusal("bad_request", "a field of the multipart body has no name")
        return _text(options[b"name"], "a field's name")


def split(boundary: bytes, chunks: Iterable[bytes]) -> list[tuple[str, bytes]]:
    """The library's own form readers write large fields to disk, and accept a cut-off body."""
    fields, ended = list[_Field](), list[bool]()

    def begin() -> None:
        if len(fields) == MAX_FIELDS:
            raise BadInput(f"a request has at most {MAX_PARTS} images")
        fields.append(_Field())

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": begin,
                "on_header_begin": lambda: fields[-1].headers.append((bytearray(), bytearray())),
                "on_header_field": lambda d, a, b: fields[-1].headers[-1][0].extend(d[a:b]),
                "on_header_value": lambda d, a, b: fields[-1].headers[-1][1].extend(d[a:b]),
                "on_part_data": lambda d, a, b: fields[-1].pieces.append(memoryview(d)[a:b]),
                "on_end": lambda: ended.append(True),
            },
        )
        for chunk in chunks:
            parser.write(chunk)
    except FormParserError:
        raise Refusal("bad_request", "the multipart body is malformed") from None
    if not ended:
        raise Refusal("bad_request", "the multipart body ends before its last boundary")
    return [(each.name, b"".join(each.pieces)) for each in fields]


def _text(data: bytes, name: str) -> str:
    if len(data) > MAX_TEXT_BYTES:
        raise BadInput(f"{name} is longer than {MAX_TEXT_BYTES} bytes")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not UTF-8 text") from None
