"""The running Cuecard as a wheel, so that a teammate installs the server's own version in one line.

Cuecard is on no package index. Installers send no token, and the wheel holds only the program. Packages
that only a server needs become the extra `server`, which makes a teammate's install much smaller.
"""

import base64
import hashlib
import io
import re
import zipfile
from functools import cache
from importlib import metadata
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from cuecard.errors import NotFound
from cuecard.services import Services
from cuecard.storage import migrate
from cuecard.web.exchange import exchange_of

# A checkout can hold other files, such as an editor's backups.
_SUFFIXES = {".py", ".html", ".css", ".js", ".svg", ".md", ".txt", ".typed"}
SERVER_PACKAGES = (
    "alembic", "argon2-cffi", "authlib", "fastapi", "httptools", "prometheus-client", "psycopg",
    "python-calamine", "scim2-models", "scim2-server", "standardwebhooks", "uvloop",
)  # fmt: skip
_SERVER_REQUIREMENT = re.compile(
    rf"^(Requires-Dist: (?:{'|'.join(SERVER_PACKAGES)})(?![\w.-])[^;\n]*)(?:; *(.*))?$", re.M | re.I
)
_FORMAT = b"Wheel-Version: 1.0\nGenerator: cuecard\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def wheel_path() -> str:
    return f"/install/cuecard-{metadata.version('cuecard')}-py3-none-any.whl"


def download(services: Services, request: Request) -> Response:
    services.bearer.count_address(exchange_of(request.scope), "install")
    if request.url.path != wheel_path():
        raise NotFound(f"This server has only {wheel_path()}")
    return Response(_wheel(), media_type="application/zip")


@cache
def _wheel() -> bytes:
    installed = metadata.distribution("cuecard")
    info = f"cuecard-{installed.version}.dist-info"
    files = _files_in(Path(__file__).parents[2], "cuecard") | _files_in(migrate.FOLDER, "cuecard/migrations")
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            files[f"{info}/{name}"] = (_with_server_extra(text) if name == "METADATA" else text).encode()
    files[f"{info}/WHEEL"] = _FORMAT
    record = [f"{path},sha256={_digest(content)},{len(content)}" for path, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # with no date, so that every replica sends the same bytes
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _with_server_extra(text: str) -> str:
    def optional(found: re.Match[str]) -> str:
        condition = f"({found[2]}) and " if found[2] else ""
        return f"{found[1]}; {condition}extra == 'server'"

    if "\nProvides-Extra: server\n" in text:  # this server was itself installed from such a wheel
        return text
    text = text.replace("\nRequires-Dist:", "\nProvides-Extra: server\nRequires-Dist:", 1)
    return _SERVER_REQUIREMENT.sub(optional, text)


def _files_in(folder: Path, prefix: str) -> dict[str, bytes]:
    found = (path for path in sorted(folder.rglob("*")) if path.suffix in _SUFFIXES and path.is_file())
    return {f"{prefix}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in found}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
