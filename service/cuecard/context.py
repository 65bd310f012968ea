"""The request context: who is calling, and transactions on their tenant.

REST, the console and MCP tools all read, write and publish through it.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.responses import StreamingResponse

from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import UserRecord
from cuecard.library.actions import Intent, Result, result_for
from cuecard.library.actions.preview import Preview, Subject, prepare_preview
from cuecard.library.serving.catalogue import Layer
from cuecard.reports.export import MEDIA_TYPES, Format, export
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window

if TYPE_CHECKING:  # the command line uses this module, and need not load the whole server
    from cuecard.services import Services


@dataclass(frozen=True)
class Context:
    caller: Caller
    services: "Services"

    @property
    def user(self) -> UserRecord:
        return self.caller.account

    @property
    def shipped(self) -> list[Layer]:
        """The built-in and Python prompts that this tenant gets."""
        return self.services.libraries.shipped(self.caller.tenant.slug, signed_in=True)

    def read(self) -> AbstractContextManager[Transaction]:
        return self.services.database.read()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Open a transaction under the tenant's write lock."""
        with self.services.database.write(self.caller.tenant.slug) as tx:
            self.confirm(tx)
            yield tx

    def confirm(self, tx: Transaction) -> None:
        """Raise if the caller's sign-in ended while the write waited for the lock."""

    def publish(self, action: Callable[..., Result], intent: Intent, **arguments: Any) -> Result:
        """Run one of the library's actions.

        It runs first as a dry run without the write lock, so that parsing and tests keep nobody waiting.
        """
        run = partial(action, self.caller, **arguments)
        with self.read() as tx:
            result = run(tx, replace(intent, dry_run=True))
        if not intent.dry_run:
            with self.write() as tx:
                result = run(tx, intent)
        return result_for(self.caller, result)

    def download(
        self, name: str, format: Format, kind: type, fetch: Callable[[Transaction, Window], Page[Any]]
    ) -> StreamingResponse:
        """Stream every page of a list of the dataclass `kind`, as the file TENANT-NAME.FORMAT."""
        saved_as = f'attachment; filename="{self.caller.tenant.slug}-{name}.{format}"'
        chunks = export(self.services.database, fetch, kind, format)
        return StreamingResponse(chunks, 200, {"Content-Disposition": saved_as}, MEDIA_TYPES[format])

    def preview(self, subject: Subject) -> Preview:
        """Render a preview, with the caller's own live data if it is for them. Call it from a thread."""
        with self.read() if subject.person is None else self.write() as tx:
            prepared = prepare_preview(self.caller, tx, subject, self.shipped)
        if not prepared.sources:
            return prepared.render()
        return prepared.render(
            self.services.live.values_in_thread(self.caller.tenant.slug, self.user, prepared.sources)
        )
