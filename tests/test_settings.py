import stat
from contextlib import closing

import pytest

from cuecard.errors import Invalid
from cuecard.settings import Settings
from cuecard.storage.migrate import open_database


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("HTTPS://Prompts.Example.com/", "https://prompts.example.com"),
        ("https://prompts.example.com:443", "https://prompts.example.com"),
        (" http://[::1]:8000 ", "http://[::1]:8000"),
    ],
)
def test_the_public_url_has_one_spelling(monkeypatch, typed, meant):
    monkeypatch.setenv("CUECARD_PUBLIC_URL", typed)
    assert Settings().public_url == meant


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CUECARD_PUBLIC_URL", "prompts.example.com"),
        ("CUECARD_PUBLIC_URL", "https://example.com/prompts"),
        ("CUECARD_PUBLIC_URL", "https://example.com:port"),
        ("CUECARD_RATE_LIMIT", "lots"),
        ("CUECARD_CLIENT_DOCUMENTS", "maybe"),
        ("CUECARD_SECRET_KEY", "short"),
        ("CUECARD_DATABASE_URL", "mysql://root:hunter2@127.0.0.1/cuecard"),
        ("CUECARD_DATABASE_URL", "hunter2"),
    ],
)
def test_a_bad_setting_is_named(settings, monkeypatch, cuecard, name, value):
    cuecard("user", "add", "sam@example.com")
    monkeypatch.setenv(name, value)
    output = cuecard("token", "create", "sam@example.com", fails=True).stderr
    assert name in output
    assert "hunter2" not in output


def test_postgresql_has_no_default_secret():
    with pytest.raises(Invalid, match="Set CUECARD_SECRET_KEY"):
        Settings(database_url="postgres://127.0.0.1/cuecard").secret()


def test_only_its_owner_can_read_the_home_folder(home):
    assert Settings().secret() == Settings().secret()
    with closing(open_database(Settings())):
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()}
    assert modes == dict.fromkeys(["secret-key", "cuecard.db", "cuecard.db-wal", "cuecard.db-shm"], 0o600)
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
