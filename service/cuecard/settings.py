"""Settings, read from CUECARD_* environment variables."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from cuecard.errors import Invalid, Unavailable

DEFAULT_PORT = 8000
SHORTEST_SECRET = 16


def _text(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _list(name: str) -> tuple[str, ...]:
    return tuple((_text(name) or "").replace(",", " ").split())


def _count(name: str, default: int) -> int:
    value = _text(name) or str(default)
    if not value.isdecimal():
        raise Invalid(f"{name} must be a whole number, not {value!r}")
    return int(value)


def _switch(name: str, default: str) -> bool:
    value = (_text(name) or default).lower()
    if value not in ("on", "true", "1", "off", "false", "0"):
        raise Invalid(f"{name} must be on or off, not {value!r}")
    return value in ("on", "true", "1")


def _home() -> Path:
    return Path(_text("CUECARD_HOME") or platformdirs.user_data_dir("cuecard")).expanduser().absolute()


def _public_url() -> str | None:
    url = _text("CUECARD_PUBLIC_URL")
    return url and origin_of(url, "CUECARD_PUBLIC_URL")


def origin_of(url: str, what: str) -> str:
    """The URL as browsers and OAuth clients spell an origin: lower case, no slash, no default port."""
    try:
        parts = urlsplit(url.lower())
        default_port = parts.port == {"http": 80, "https": 443}[parts.scheme]
        if not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment or parts.username:
            raise ValueError
    except (KeyError, ValueError):
        raise Invalid(f"{what} must be a URL with no path, such as https://prompts.example.com") from None
    return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if default_port else parts.netloc}"


def _has_signing_key(database: Path | None) -> bool:
    if database is None or not database.is_file():
        return False
    try:
        with closing(sqlite3.connect(database)) as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'signing_keys'").fetchall():
                return False
            return bool(connection.execute("SELECT 1 FROM signing_keys").fetchall())
    except sqlite3.DatabaseError as error:
        raise Unavailable(f"Cannot use the database: {error}") from None


@dataclass(frozen=True)
class Settings:
    """`Settings()` reads the environment; a keyword overrides its variable."""

    home: Path = field(default_factory=_home)
    database_url: str | None = field(default_factory=lambda: _text("CUECARD_DATABASE_URL"), repr=False)
    secret_key: str | None = field(default_factory=lambda: _text("CUECARD_SECRET_KEY"), repr=False)
    public_url: str | None = field(default_factory=_public_url)
    allowed_hosts: tuple[str, ...] = field(default_factory=lambda: _list("CUECARD_ALLOWED_HOSTS"))
    allowed_origins: tuple[str, ...] = field(default_factory=lambda: _list("CUECARD_ALLOWED_ORIGINS"))
    trusted_proxies: tuple[str, ...] = field(default_factory=lambda: _list("CUECARD_TRUSTED_PROXIES"))
    rate_limit: int = field(default_factory=lambda: _count("CUECARD_RATE_LIMIT", 6_000))
    tenant_rate_limit: int = field(default_factory=lambda: _count("CUECARD_TENANT_RATE_LIMIT", 120_000))
    tenant_storage_mib: int = field(default_factory=lambda: _count("CUECARD_TENANT_STORAGE_MIB", 10_240))
    metrics_token: str | None = field(default_factory=lambda: _text("CUECARD_METRICS_TOKEN"), repr=False)
    fetch_allowed: tuple[str, ...] = field(default_factory=lambda: _list("CUECARD_FETCH_ALLOWED"))
    fetch_proxy: str | None = field(default_factory=lambda: _text("CUECARD_FETCH_PROXY"), repr=False)
    smtp_url: str | None = field(default_factory=lambda: _text("CUECARD_SMTP_URL"), repr=False)
    mail_from: str | None = field(default_factory=lambda: _text("CUECARD_MAIL_FROM"))
    access_token_seconds: int = field(default_factory=lambda: _count("CUECARD_ACCESS_TOKEN_SECONDS", 3600))
    client_documents: bool = field(default_factory=lambda: _switch("CUECARD_CLIENT_DOCUMENTS", "on"))
    url: str | None = field(default_factory=lambda: _text("CUECARD_URL"))
    token: str | None = field(default_factory=lambda: _text("CUECARD_TOKEN"), repr=False)
    # False for a second server, which leaves the install's recorded URL to the first.
    records_url: bool = True

    @property
    def uses_postgresql(self) -> bool:
        return (self.database_url or "").startswith("postgres")

    @property
    def sqlite_file(self) -> Path | None:
        """Where the SQLite database is or would be. None if another database is configured."""
        if self.database_url is None:
            return self.home / "cuecard.db"
        from sqlalchemy import exc, make_url  # slow to import, and network commands never need it

        try:
            url = make_url(self.database_url)
        except (exc.ArgumentError, ValueError):
            return None
        is_file = url.get_backend_name() == "sqlite" and url.database != ":memory:"
        return Path(url.database) if is_file and url.database else None

    def home_file(self, name: str) -> Path:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home / name

    def save(self, name: str, text: str) -> None:
        """Replace a file in the home folder in one step, readable by its owner alone."""
        self._draft(name, text).replace(self.home / name)

    def secret(self) -> str:
        """The key that encrypts signing keys and provider secrets in the database.

        With SQLite it is generated on first use, but never for a database that was encrypted with another.
        """
        if self.secret_key is not None:
            if len(self.secret_key) < SHORTEST_SECRET:
                raise Invalid(f"CUECARD_SECRET_KEY must have at least {SHORTEST_SECRET} characters")
            return self.secret_key
        if self.uses_postgresql:
            raise Invalid(
                "Set CUECARD_SECRET_KEY, to the same value on every replica: PostgreSQL needs it. "
                "Make one with: openssl rand -hex 32"
            )
        path = self.home_file("secret-key")
        # The key is looked for again last, as another process may be setting up the same install.
        if not path.exists() and _has_signing_key(self.sqlite_file) and not path.exists():
            raise Invalid(
                f"The database {self.sqlite_file} was encrypted with a secret key, and {path} is missing. "
                "Put that file back, or set CUECARD_SECRET_KEY to the original key"
            )
        if not path.exists():
            draft = self._draft(path.name, secrets.token_hex(32))
            try:
                # A link never replaces a file, so processes that start together agree on one key.
                path.hardlink_to(draft)
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        if not (key := path.read_text().strip()):
            raise Invalid(f"{path} is empty. Put the original back, or set CUECARD_SECRET_KEY to that key")
        return key

    def _draft(self, name: str, text: str) -> Path:
        with tempfile.NamedTemporaryFile(dir=self.home_file(name).parent, delete=False) as draft:
            draft.write(text.encode())
            draft.flush()
            os.fsync(draft.fileno())
        return Path(draft.name)
