"""Typed records that come from files: model cards and training settings."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import InputError

R = TypeVar("R", bound="Record")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls: type[R], values: object, origin: str) -> R:
        """From a mapping or JSON text. The error names `origin` and the first bad field."""
        try:
            return cls.model_validate_json(values) if isinstance(values, str) else cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{origin}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
