import gc
import os
import shutil
import sys
from contextlib import closing
from unittest.mock import patch

import hypothesis
import pytest
from click.testing import CliRunner

from cuecard import logs
from cuecard.cli import main
from cuecard.cli.startup import collect_garbage_rarely, preload
from cuecard.settings import Settings
from cuecard.storage.migrate import open_database
from tests.support.postgres import Postgres
from tests.support.shortcuts import take_shortcuts
from tests.support.tiers import is_slow

# Nothing from the developer's shell reaches a test: no model key, no real server, no proxy.
for name in list(os.environ):
    if name.upper().startswith(("CUECARD_", "ANTHROPIC_", "OPENAI_", "OTEL_")) or name.upper().endswith(
        "_PROXY"
    ):
        del os.environ[name]
# With these, a test of `cuecard connect` would edit the developer's own apps.
for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
    os.environ.pop(name, None)

# Without cached bytecode, every run and every process that a test starts compiles Cuecard again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
collect_garbage_rarely()

SECRET_KEY = "a secret key for tests only"

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    patches = pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    take_shortcuts(patches)


def pytest_collectstart():
    """Load the SDK and FastAPI as `cuecard serve` does, but not in the process that only hands out tests."""
    preload("mcp", "fastapi")
    gc.disable()  # nearly all that is imported lives to the end


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in filter(is_slow, items):
        item.add_marker("slow")
    gc.freeze()
    gc.enable()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own CUECARD_HOME."""
    monkeypatch.setenv("CUECARD_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session", autouse=True)
def only_captured_logs():
    """A request is logged after its reply, which can be between tests, when pytest captures nothing."""
    write = logs._write
    with patch.object(logs, "_write", lambda lines: sys.stderr is sys.__stderr__ or write(lines)):
        yield


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Built by the real migrations once, then copied for each test."""
    settings = Settings(home=tmp_path_factory.mktemp("migrated"))
    open_database(settings).close()
    return settings.home / "cuecard.db"


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    name = postgres.create()
    open_database(Settings(database_url=postgres.url(name))).close()
    return name


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases"):
        metafunc.parametrize("backend", ["sqlite", "postgresql"])


@pytest.fixture
def backend(request):
    return "postgresql" if request.node.get_closest_marker("postgresql") else "sqlite"


@pytest.fixture
def settings(backend, home, request, monkeypatch):
    """A migrated, empty install, which `Settings()` and so the command line also find."""
    if backend == "sqlite":
        shutil.copy(request.getfixturevalue("migrated_sqlite"), Settings().home_file("cuecard.db"))
        yield Settings()
        return
    postgres = request.getfixturevalue("postgres")
    name = postgres.create(request.getfixturevalue("migrated_postgres"))
    monkeypatch.setenv("CUECARD_DATABASE_URL", postgres.url(name))
    monkeypatch.setenv("CUECARD_SECRET_KEY", SECRET_KEY)
    yield Settings()
    postgres.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database(settings):
    with closing(open_database(settings)) as opened:
        yield opened


@pytest.fixture
def site(settings):
    from tests.support.site import serving  # tests that need no server need not import one

    with serving(settings) as running:
        yield running


@pytest.fixture
def cuecard():
    """Runs the command line in this process. It must succeed, unless `fails`."""

    def run(*arguments, fails=False, **options):
        result = CliRunner().invoke(
            main, [str(each) for each in arguments], catch_exceptions=False, **options
        )
        assert bool(result.exit_code) == fails, result.output
        return result

    return run
