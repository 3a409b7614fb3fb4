"""Settings that come from users' files, checked by pydantic."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from traitfuse.core.errors import BadInput, unknown


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Any) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            place = ".".join(map(str, errors[0]["loc"]))
            if errors[0]["type"] == "extra_forbidden":
                raise BadInput(unknown("key", place, cls.model_fields)) from None
            cause = errors[0]["msg"].replace("a valid tuple", "a list, in square brackets")
            raise BadInput(f"{place or 'the value'}: {cause}") from None
