"""`cuecard serve` and `cuecard migrate`."""

# ruff: noqa: E402
import multiprocessing
import os
import shlex
import shutil
import signal
import socket
import sys
import threading
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from cuecard.cli.startup import preload

preload("fastapi", "mcp", "structlog")

from cuecard.accounts.tenants import list_tenants
from cuecard.app import Cuecard
from cuecard.cli import output
from cuecard.cli.operator import showing_cause
from cuecard.errors import Unavailable
from cuecard.logs import capture_library_logs
from cuecard.mcp.modules import load_modules
from cuecard.reports.audit import changed_by_upgrade
from cuecard.server.address import addressed
from cuecard.server.process import tune
from cuecard.server.shortcut import ShortcutProtocol
from cuecard.server.uvicorn import DrainingServer
from cuecard.services import Services
from cuecard.settings import DEFAULT_PORT, Settings, origin_of
from cuecard.sign_in.first_run import first_run_link
from cuecard.storage import migrate as migrations
from cuecard.storage.database import Database
from cuecard.storage.install import recorded_url
from cuecard.tokens.resources import SHARED_MCP, tenant_mcp

_NOT_STARTED = "The server did not start; the log above has the cause"


@click.command()
def migrate() -> None:
    """Create or upgrade the database. Every other operator command does this first, too."""
    with showing_cause(), closing(Database(Settings())) as database:
        migrated = migrations.migrate(database)
        with database.read() as tx:
            changed = changed_by_upgrade(tx)
    if changed:
        output.note(
            "Each reader now gets their own team's partials and documents, and nothing is pinned. "
            "The upgrade changed the text of these prompts for someone:"
        )
        output.table(
            ["Tenant", "Prompt", "Because of"], [(*each[:2], ", ".join(each[2])) for each in changed]
        )
    output.note(f"The database is {'now' if migrated else 'already'} at schema {migrations.REVISIONS[-1]}")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="Processes; one uses one core."
)
@click.option(
    "--app", "modules", multiple=True, metavar="MODULE", help="Also serve this module's prompts and tools."
)
def serve(host: str, port: int, workers: int, modules: tuple[str, ...]) -> None:
    """Run the server. Behind a proxy, set CUECARD_PUBLIC_URL to the address that people use."""
    # Bound first, so that a server which cannot start records no URL.
    with (
        _listen(host, port) as listener,
        showing_cause(),
        addressed(Settings(), _own_url(host, listener.getsockname()[1])) as settings,
    ):
        app = build(settings, modules)
        if settings.records_url:
            settings.save("server-url", app.services.url)
        output.note(_welcome(app.services))
        if workers == 1:
            _run_here(_config(settings, app.edge), listener)
            return
        app.services.database.close()
        with TemporaryDirectory(prefix="cuecard-metrics-") as folder:
            factory = partial(_build_worker, settings, modules, Path(folder))
            _Workers(_config(settings, factory, factory=True, workers=workers), [listener]).run()


def build(settings: Settings, modules: tuple[str, ...], metrics_folder: Path | None = None) -> Cuecard:
    capture_library_logs()
    prompts, tools = load_modules(modules)
    app = Cuecard(settings, prompts=prompts, tools=tools, metrics_folder=metrics_folder)
    tune()
    return app


def _build_worker(settings: Settings, modules: tuple[str, ...], metrics_folder: Path) -> ASGIApp:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return build(settings, modules, metrics_folder).edge


def _stop_with_parent() -> None:
    """Stop this worker when its parent dies, so that the port is free for the next server."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _config(settings: Settings, app: Any, *, factory: bool = False, workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=factory,
        workers=workers,
        http=ShortcutProtocol,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_graceful_shutdown=10,
        # A worker that is importing on a busy machine is not hung.
        timeout_worker_healthcheck=60,
    )


def _run_here(config: uvicorn.Config, listener: socket.socket) -> None:
    server = DrainingServer(config)
    with suppress(KeyboardInterrupt):
        server.run([listener])
    if not server.started:
        raise Unavailable(_NOT_STARTED)


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        # While this process holds the port open, connections queue for workers that will never take them.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise Unavailable(_NOT_STARTED)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port") from None


def _own_url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return origin_of(f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}", "--host")


def _welcome(services: Services) -> str:
    with services.database.read() as tx:
        tenants = list_tenants(tx, limit=2)
        alone = tenants[0].slug if len(tenants) == 1 else None
        link = first_run_link(tx, services.issuer)
        recorded = recorded_url(tx)
    script = Path(sys.executable).with_name("cuecard")
    cuecard = "cuecard" if shutil.which("cuecard") == str(script) else shlex.quote(str(script))
    lines = [
        f"Cuecard is running at {services.url}",
        "",
        f"  Console          {services.url}",
        f"  MCP, signed in   {services.url}{tenant_mcp(alone or 'TENANT')}",
        f"  MCP, no sign-in  {services.url}{SHARED_MCP}",
        "",
    ]
    if not services.settings.records_url:
        lines += [
            f"This database is also served at {recorded}. Commands, and the tokens and links that they make,",
            f"stay with that server. To make one for this server, set CUECARD_PUBLIC_URL={services.url}",
            "",
        ]
    if link:
        home = (
            os.environ.get("CUECARD_HOME")
            and f"  export CUECARD_HOME={shlex.quote(str(services.settings.home))}"
        )
        lines += [
            "Open this link to make the first account. It works once, within a day:",
            "",
            f"  {link}",
            "",
            "Or, in another terminal:",
            "",
            *filter(None, [home]),
            f"  {cuecard} get greeting name=Alice",
            f'  {cuecard} user add you@example.com --name "Your Name"',
            f"  export CUECARD_TOKEN=$({cuecard} token create you@example.com)",
            f"  {cuecard} get user-context",
            "",
        ]
    return "\n".join(lines)
