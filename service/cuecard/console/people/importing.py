"""Importing a spreadsheet of people, after a preview in which each column's meaning can be changed."""

import hashlib

from starlette.responses import Response

from cuecard.accounts.importing.columns import Column, UnclearColumns
from cuecard.accounts.importing.plan import attributes_in_use, import_people
from cuecard.accounts.importing.reading import read_people
from cuecard.accounts.permissions import Permission
from cuecard.conflicts import fingerprint
from cuecard.console.context import PageContext
from cuecard.console.hints import HINTS
from cuecard.errors import Conflict, Invalid

PREVIEW = "people/people_import_plan"


def show(ctx: PageContext) -> Response:
    ctx.caller.require(Permission.MANAGE_PEOPLE)
    return ctx.page("people/people_import")


def take(ctx: PageContext) -> Response:
    ctx.caller.require(Permission.MANAGE_PEOPLE)
    data = next(iter(ctx.files().values()))
    digest = hashlib.sha256(data).hexdigest()
    # Choices and confirmation are for the file that was previewed, not for one picked since.
    same_file = ctx.text("previewed") in ("", digest)
    mapping = list(filter(None, ctx.texts("map"))) if same_file else []
    enable = ctx.texts("enable") if same_file else []
    confirmed = same_file and bool(ctx.text("confirmed"))
    chosen = {choice.rpartition("=")[0]: choice for choice in mapping}
    form = {"chosen": chosen, "enable": enable, "digest": digest}
    columns: list[Column] = []
    try:
        roster = read_people(data, mapping)
        columns = roster.columns
        with ctx.write() if confirmed else ctx.read() as tx:
            plan = import_people(ctx.caller, tx, roster, dry_run=True, enable=enable)
            if confirmed and ctx.text("seen") in ("", fingerprint(plan)):
                plan = import_people(ctx.caller, tx, roster, enable=enable)
    except (Invalid, Conflict) as error:  # another meaning for a column may mend it
        columns = error.columns if isinstance(error, UnclearColumns) else columns
        with ctx.read() as tx:
            in_use = attributes_in_use(ctx.caller, tx, columns)
        columns = [column.settled(in_use) for column in columns]
        return ctx.piece(PREVIEW, error.status, plan=None, error=error.worded(HINTS), columns=columns, **form)
    if not plan.applied:
        return ctx.piece(PREVIEW, plan=plan, columns=plan.columns, again=confirmed, **form)
    news = f"Added {ctx.say.count(plan.added, 'person')} and updated {plan.changed:,}."
    if plan.added:
        news += " New people use company sign-in, or an invitation link from their page."
    return ctx.done("/people", news)
