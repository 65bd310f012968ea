"""Delivers the outbox. Every worker runs this, so whichever replica is alive does the sending."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from cuecard.logs import log
from cuecard.messaging import deliveries
from cuecard.messaging.deliveries import DeliveryChannel, DeliveryFailed
from cuecard.messaging.mail import Mailer
from cuecard.messaging.webhook_requests import WebhookSender
from cuecard.services import Services
from cuecard.storage.revisions import Invalidation, Topic

T = TypeVar("T")

# A new row wakes the workers at once. This is for rows that another worker was to try again.
LONGEST_SLEEP_SECONDS: float = 60
# After a failure, so that a receiver which is down is not sent its whole backlog at once.
PAUSE_SECONDS: float = 1


class Dispatcher:
    """Each receiver has a task of its own, which sends one row at a time, so a dead one delays no other."""

    def __init__(self, services: Services) -> None:
        self._database = services.database
        self._webhooks, self._mailer = WebhookSender(services), Mailer.of(services)
        self._sending: dict[DeliveryChannel, asyncio.Task[None]] = {}
        self._wakeup = asyncio.Event()
        self._threads = ThreadPoolExecutor(4, "outbox")
        services.watcher.listeners.append(self._notice)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            for task in (watching, *self._sending.values()):
                task.cancel()
            # Cancelling does not stop a query in a thread, and the database is about to be closed.
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(self._threads.shutdown), 1)

    def _query(self, function: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._threads.submit(function, self._database, *arguments))

    def _notice(self, change: Invalidation) -> None:
        if change.everything or Topic.OUTBOX in change.topics:
            self._wakeup.set()

    async def _watch(self) -> None:
        while True:
            self._wakeup.clear()
            try:
                seconds = self._start(await self._query(deliveries.waiting_channels))
            except Exception as error:
                log.warning("outbox not read", cause=type(error).__name__)
                seconds = 5 * PAUSE_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wakeup.wait(), seconds)

    def _start(self, waiting: dict[DeliveryChannel, float]) -> float:
        """Start sending on each channel that is due, and return the seconds until the next one is."""
        later = [LONGEST_SLEEP_SECONDS]
        for channel, seconds in waiting.items():
            sender = self._webhooks if channel.webhook_id else self._mailer
            if sender is None or channel in self._sending:
                continue
            if seconds > 0:
                later.append(seconds)
            else:
                self._sending[channel] = asyncio.create_task(self._drain(channel, sender))
        return min(later)

    async def _drain(self, channel: DeliveryChannel, sender: WebhookSender | Mailer) -> None:
        try:
            while row := await self._query(deliveries.claim, channel):
                failure = None
                try:
                    await sender.send(row)
                except DeliveryFailed as failed:
                    failure = failed
                except Exception as error:  # it counts as an attempt, or the row would be tried for ever
                    log.error("delivery broke", tenant=channel.tenant, cause=type(error).__name__)
                    failure = DeliveryFailed("Cuecard could not send it. The server's log says why")
                await self._query(deliveries.settle, row, failure)
                if failure and not failure.final:
                    log.warning("delivery failed", tenant=channel.tenant, webhook=channel.webhook_id)
                    await asyncio.sleep(PAUSE_SECONDS)
            # A row can look due while another worker is claiming it.
            await asyncio.sleep(PAUSE_SECONDS / 10)
        except Exception as error:
            log.warning("outbox not delivered yet", tenant=channel.tenant, cause=type(error).__name__)
            await asyncio.sleep(5 * PAUSE_SECONDS)
        finally:
            del self._sending[channel]
            self._wakeup.set()
