"""Turns pydantic's validation errors into readable problems."""

from collections.abc import Mapping
from typing import Any

from fastapi.exceptions import RequestValidationError

from cuecard.errors import Invalid, Problem


def invalid_request(error: RequestValidationError) -> Invalid:
    return Invalid("The request is not valid", [Problem(_fault(each)) for each in error.errors()[:100]])


def _fault(found: Mapping[str, Any]) -> str:
    if found["type"] == "json_invalid":
        return f"body: This is not JSON, from character {found['loc'][-1] + 1}"
    if found["loc"] == ("body",) and found["type"] in ("missing", "model_attributes_type"):
        return "body: Send a JSON object, even if it is only {}, with Content-Type: application/json"
    return f"{'.'.join(map(str, found['loc']))}: {found['msg']}"
