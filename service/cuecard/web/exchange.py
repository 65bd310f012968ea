"""What the edge learns of a request, parsed once and kept in the ASGI scope for the layers within."""

from dataclasses import dataclass

from starlette.types import Scope


@dataclass(slots=True)
class Exchange:
    id: str
    method: str
    path: str  # without a trailing slash
    headers: dict[bytes, bytes]  # repeated ones are joined with commas
    address: str
    url: str  # the public URL
    body: bytes = b""
    # For the log and metrics: fixed labels and ids, never text that a caller chose.
    operation: str = ""
    tenant: str | None = None
    user_id: str | None = None
    status: int = 0  # stays 0 if the client leaves before the reply
    seconds: float = 0.0
    # The path of the OAuth resource metadata that a challenge should point to, if there is any.
    metadata_path: str = ""

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")


def exchange_of(scope: Scope) -> Exchange:
    exchange: Exchange = scope["cuecard"]
    return exchange
