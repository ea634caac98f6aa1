"""The base of everything that is saved as JSON."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from undercurrent.errors import InputError
from undercurrent.words import listing


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Any, what: str) -> Self:
        """Build one from users' input. An error says `what` it was, and the place of the fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                f"{' > '.join(map(str, fault['loc']))}: {fault['msg']}".removeprefix(": ")
                for fault in error.errors()
            )
            raise InputError(f"{what} cannot be used. {listing(faults, 3)}.") from error


def parse_json(data: bytes | str, what: str, **options: Any) -> Any:
    try:
        return json.loads(data, **options)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not valid JSON: {error}.") from error
