"""Limits on attempts, counted in the database so that every worker shares them."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from ipaddress import ip_address

import sqlalchemy as sa
from starlette.requests import Request

from cuecard.errors import Throttled
from cuecard.logs import log
from cuecard.services import Services
from cuecard.sign_in.tables import attempts
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now
from cuecard.tokens.vault import Vault
from cuecard.web.exchange import Exchange, exchange_of
from cuecard.web.hosts import network_of

WINDOW_MINUTES = 15


def network(request: Request) -> str:
    exchange = exchange_of(request.scope)
    if _behind_undeclared_proxy(exchange):
        _warn_of_proxy(exchange.address)
    return network_of(exchange.address)


def claimed_network(request: Request) -> str:
    """Return the address that an undeclared proxy says the request came from, or else the real one.

    It can be forged, so use it only for a limit that has a wider one behind it.
    """
    exchange = exchange_of(request.scope)
    return network_of(_forwarded(exchange)[-1] if _behind_undeclared_proxy(exchange) else exchange.address)


def _behind_undeclared_proxy(exchange: Exchange) -> bool:
    """Whether a private address forwarded this request. A trusted proxy's own address is never seen here."""
    if b"x-forwarded-for" not in exchange.headers or any(
        exchange.address in each for each in _forwarded(exchange)
    ):
        return False
    try:
        return not ip_address(exchange.address).is_global
    except ValueError:
        return False


def _forwarded(exchange: Exchange) -> list[str]:
    return [each.strip() for each in exchange.header(b"x-forwarded-for").split(",")]


@lru_cache(maxsize=256)
def _warn_of_proxy(address: str) -> None:
    """Log once for each address."""
    log.warning(
        "a proxy seems to forward requests, so everyone shares its limits: add it to CUECARD_TRUSTED_PROXIES",
        proxy=address,
    )


@dataclass(frozen=True)
class Throttle:
    what: str
    most: int

    def count(self, tx: Transaction, vault: Vault, *who: str) -> None:
        """Count an attempt, or raise `Throttled`. Count before trying, so that parallel ones all count."""
        moment = now()
        ends = moment + timedelta(minutes=WINDOW_MINUTES)
        # A window that ends too late was opened while the clock was ahead.
        lapsed = (attempts.c.expires_at <= moment) | (attempts.c.expires_at > ends + timedelta(minutes=1))
        insert = tx.upsert(attempts).values(digest=self._digest(vault, who), made=1, expires_at=ends)
        counted = insert.on_conflict_do_update(
            index_elements=["digest"],
            set_={
                "made": sa.case((lapsed, 1), else_=attempts.c.made + 1),
                "expires_at": sa.case((lapsed, insert.excluded.expires_at), else_=attempts.c.expires_at),
            },
        )
        made, ends = tx.execute(counted.returning(attempts.c.made, attempts.c.expires_at)).one()
        if made > self.most:
            seconds = math.ceil((ends - moment).total_seconds())
            raise Throttled(
                f"Over the limit of {self.most} {self.what} in {WINDOW_MINUTES} minutes. "
                f"Try again in {math.ceil(seconds / 60)} min",
                seconds,
            )

    def count_now(self, services: Services, *who: str) -> None:
        """Count an attempt in a transaction of its own."""
        with services.database.write(None) as tx:
            self.count(tx, services.vault, *who)

    def forgive(self, tx: Transaction, vault: Vault, *who: str) -> None:
        """Take one attempt off the count, after it has succeeded."""
        mine = attempts.c.digest == self._digest(vault, who)
        tx.execute(attempts.update().where(mine).values(made=attempts.c.made - 1))

    def _digest(self, vault: Vault, who: tuple[str, ...]) -> str:
        # Hashed, since people type their password in the email field.
        return vault.digest(repr((self.what, *who)))
