"""Calling a tenant's model: through the fetch guard, within its budget, and a few runs at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import date

import httpx2

from cuecard.accounts.permissions import Caller, Permission
from cuecard.context import Context
from cuecard.evaluation import budget
from cuecard.evaluation.settings import endpoint_of
from cuecard.model.api import ModelFailed, ModelReply, ModelRequest
from cuecard.model.client import Model, estimate_tokens
from cuecard.web.fetch import Fetcher, FetchFailed

REQUEST_SECONDS = 180.0
RUNS_FOR_A_PERSON, RUNS_FOR_A_TENANT = 2, 8

_running: list[Caller] = []  # in this worker; used from its event loop only


class TenantModel(Model):
    """The model for one person's run or comparison. Make it in a thread, and use it inside `running()`."""

    def __init__(self, context: Context, on_wait: Callable[[str], None]) -> None:
        context.caller.require(Permission.WRITE)
        self._caller, self._database = context.caller, context.services.database
        with context.read() as tx:
            endpoint = endpoint_of(tx, self._caller.tenant.slug, context.services.vault)
        super().__init__(endpoint, on_wait, self._post_guarded)
        self._fetcher = Fetcher.of(context.services.settings, REQUEST_SECONDS)
        self._accepted = False

    @contextmanager
    def running(self) -> Iterator[None]:
        colleagues = [each.user_id for each in _running if each.tenant.slug == self._caller.tenant.slug]
        if colleagues.count(self._caller.user_id) >= RUNS_FOR_A_PERSON:
            raise ModelFailed(f"You have {RUNS_FOR_A_PERSON} runs under way. Wait for one, or stop it")
        if len(colleagues) >= RUNS_FOR_A_TENANT:
            raise ModelFailed("The model is busy with your colleagues' runs. Try again shortly")
        _running.append(self._caller)
        try:
            yield
        finally:
            _running.remove(self._caller)

    async def attempt(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        """Set the most that it can cost aside, so that requests at once cannot all spend the last tokens."""
        asked = estimate_tokens(vars(request))
        reserved, received = asked + self.endpoint.max_tokens, list[str]()
        cost, self._accepted = None, False

        def note(text: str) -> None:
            received.append(text)
            on_text(text)

        # Shielded, so that a Stop at any moment still gives back what was set aside.
        reserving = asyncio.create_task(asyncio.to_thread(self._reserve, asked, reserved))
        try:
            await asyncio.shield(reserving)
            reply = await super().attempt(request, note)
            cost = reply.tokens
            return reply
        except FetchFailed as error:
            raise ModelFailed(f"The model did not answer: {error}") from None
        finally:
            if cost is None:
                cost = asked + estimate_tokens("".join(received)) if self._accepted else 0
            await asyncio.shield(self._settle_after(reserving, cost - reserved))

    @asynccontextmanager
    async def _post_guarded(
        self, url: str, body: bytes, headers: Mapping[str, str]
    ) -> AsyncIterator[httpx2.Response]:
        async with self._fetcher.stream(url, body, headers) as response:
            self._accepted = response.is_success
            yield response

    async def _settle_after(self, reserving: asyncio.Task[date], correction: int) -> None:
        with suppress(ModelFailed):  # nothing was set aside
            await asyncio.to_thread(self._settle, await reserving, correction)

    def _reserve(self, asked: int, tokens: int) -> date:
        with self._database.write(self._caller.tenant.slug) as tx:
            return budget.reserve(self._caller, tx, asked, tokens)

    def _settle(self, day: date, correction: int) -> None:
        with self._database.write(self._caller.tenant.slug) as tx:
            budget.settle(self._caller, tx, day, correction)
