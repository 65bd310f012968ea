"""What one worker process holds, and hands to MCP, REST and the console."""

from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from cuecard.errors import CuecardError
from cuecard.library.includes import with_advice_for_owner
from cuecard.library.serving.briefing import Briefings
from cuecard.library.serving.cache import LibraryCache
from cuecard.library.serving.catalogue import Entry
from cuecard.library.serving.view import LibraryView
from cuecard.outbox.queue import record_mail
from cuecard.prompts import FunctionPrompt, RenderError
from cuecard.reports.meter import Meter
from cuecard.settings import Settings
from cuecard.sources.live import LiveData
from cuecard.storage import install
from cuecard.storage.database import Database
from cuecard.storage.engines import WAIT_SECONDS
from cuecard.storage.housekeeping import housekeeping
from cuecard.storage.migrate import open_database
from cuecard.storage.watcher import Watcher
from cuecard.tokens.authenticator import Authenticator
from cuecard.tokens.bearer import Authentication, BearerAuth
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.keys import ensure_key
from cuecard.tokens.vault import Vault
from cuecard.web.fetch import Fetcher
from cuecard.web.hosts import Hosts


class Services:
    def __init__(self, settings: Settings, functions: Iterable[FunctionPrompt] = ()) -> None:
        self.settings = settings
        self.vault = Vault(settings.secret())
        open_database(settings).close()  # a migration may take as long as it needs
        self.database = Database(settings, patience=WAIT_SECONDS + 5)
        try:
            ensure_key(self.database, self.vault)
            with self.database.write(None) as tx:
                self.url = install.public_url(tx, settings)
                if settings.records_url:
                    install.record_url(tx, self.url)
                    record_mail(tx, bool(settings.smtp_url))
        except BaseException:
            self.database.close()
            raise
        self.hosts = Hosts(self.url, settings.allowed_hosts, settings.allowed_origins)
        self.issuer = Issuer(self.url, self.vault)
        self.watcher = Watcher(self.database)
        self.authenticator = Authenticator(self.database, self.watcher, self.issuer)
        self.bearer = BearerAuth(self.authenticator, self.watcher, settings)
        self.live = LiveData(self.database, self.watcher, self.issuer, Fetcher.of(settings))
        self.briefings = Briefings(self.live)
        self.libraries = LibraryCache(self.database, self.watcher, self.live, functions)
        self.meter = Meter(self.database)

    def view_of(self, authentication: Authentication) -> Awaitable[LibraryView]:
        """Return what the caller may see: with no caller, what is public at their URL."""
        if caller := authentication.caller:
            return self.libraries.view(caller.tenant, caller.user)
        return self._public_view(authentication.endpoint.tenant)

    async def render(
        self, view: LibraryView, entry: Entry, arguments: Mapping[str, object] | None, client: str
    ) -> dict[str, Any]:
        """Render a prompt for a request, and count the use under the client's name."""
        try:
            result = await view.render(entry, arguments)
        except CuecardError as error:
            self.meter.count_failure(view, entry, client, error)
            if entry.is_private and isinstance(error, RenderError):
                raise with_advice_for_owner(error, entry.name, self.issuer.url) from None
            raise
        self.meter.count(view, entry, client)
        return result

    async def _public_view(self, slug: str | None) -> LibraryView:
        return await self.libraries.view(await self.authenticator.tenant(slug) if slug else None, None)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            async with (
                self.watcher.running(),
                self.meter.running(),
                self.live.running(),
                housekeeping(self.database),
            ):
                yield
        finally:
            self.database.close()
