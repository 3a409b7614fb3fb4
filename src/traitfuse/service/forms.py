"""The multipart forms, and how the OpenAPI document describes them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from traitfuse.core.limits import MAX_DPI, MAX_NAME, MAX_PARTS, MAX_PIXELS, MAX_TOP, MIN_DPI
from traitfuse.core.parts import TRAIT_NAMES, checked_name

ADMINS = "Admins only; the default is the server's."

Name = Annotated[
    str,
    Field(
        description=f"The person's name or number: 1 to {MAX_NAME} characters of any text without "
        "control characters. Outer spaces are dropped.",
        examples=["ada"],
        json_schema_extra={"minLength": 1, "maxLength": MAX_NAME},
    ),
    AfterValidator(lambda name: checked_name(name)),
]
Rate = Annotated[float, Field(gt=0, lt=1)]


class Form(BaseModel):
    dpi: Annotated[float, Field(ge=MIN_DPI, le=MAX_DPI)] | None = Field(
        None, description="The resolution of fingerprint images, where it is not 500 dpi or tagged."
    )


class Inspecting(Form):
    pictures: bool = Field(True, description="Whether to draw what was found.")


class Enrolling(Form):
    subject: Name
    allow_duplicate: bool = Field(
        False,
        description="Enrol even someone who matches a subject of another name, or images that "
        "do not match the subject's others.",
    )


class Matching(Form):
    min_traits: Annotated[int, Field(ge=1, le=len(TRAIT_NAMES))] | None = Field(
        None, description=f"How many different traits must each support a match. {ADMINS}"
    )


class Verifying(Matching):
    subject: Name
    fmr: Rate | None = Field(
        None, description=f"The largest chance that a stranger is accepted. {ADMINS}"
    )


class Identifying(Matching):
    fpir: Rate | None = Field(
        None, description=f"The largest chance that a stranger is named. {ADMINS}"
    )
    top: int = Field(5, ge=1, le=MAX_TOP, description="How many candidates an admin is shown.")


IMAGES = f"""Send 1 to {MAX_PARTS} image files. A file's field is named
`trait[.position][:cropped]`, such as `palm_vein`, `fingerprint.right_index` or
`palmprint.left:cropped`.

- The traits are {", ".join(f"`{name}`" for name in TRAIT_NAMES)}.
- A position is your own word for a hand or finger. Only images at the same position are compared.
- `:cropped` says that the image is already the region of interest.
- Repeat a field to send several images of one part.
- A file is PNG, JPEG, BMP, PPM, GIF, TIFF, WebP, JPEG 2000, HEIC or WSQ, of at most
  {MAX_PIXELS:,} pixels, or a fingerprint's ISO or ANSI minutiae record.
- A file's name and media type are ignored."""

SHOWS = {
    "palmprint": "an open palm, in visible light",
    "palm_vein": "an open palm, in near infrared",
    "finger_vein": "one finger, lit through in near infrared",
    "fingerprint": "one fingerprint",
    "face": "one face",
}


def request_body(form: type[Form]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    schema, images = form.model_json_schema(), {}
    for trait in TRAIT_NAMES:
        images[trait] = _files(f"Images of {SHOWS[trait]}.")
        images[f"{trait}:cropped"] = _files(f"As `{trait}`, but already cut to the region.")
    texts = dict(sorted(schema["properties"].items(), key=lambda pair: pair[0] != "subject"))
    for own in texts.values():
        if "anyOf" in own:  # a form has no null: the field is left out
            own |= own.pop("anyOf")[0]
            del own["default"]
    positioned = f"^({'|'.join(TRAIT_NAMES)})\\.[^:]+(:cropped)?$"
    schema |= {
        "description": IMAGES,
        "properties": texts | images,
        "patternProperties": {positioned: _files("Images of a trait at a position.")},
        "additionalProperties": False,
    }
    content = {"multipart/form-data": {"schema": schema}}
    return {"requestBody": {"required": True, "description": IMAGES, "content": content}}


def _files(description: str) -> dict[str, Any]:
    file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    return {"type": "array", "items": file, "maxItems": MAX_PARTS, "description": description}
