"""Saving a prompt or a skill: conflicts first, then who gets what, then exactly what was confirmed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.console.context import PageContext
from cuecard.console.editor.opening import base_of, read_base, released
from cuecard.console.library.audience_menu import team_names
from cuecard.console.words import prompt_link
from cuecard.errors import Conflict, CuecardError, Forbidden, Invalid, Problem
from cuecard.library.actions import Intent, PlanChanged, Result, StaleEdit
from cuecard.library.actions.history import last_change
from cuecard.library.actions.impact import assess
from cuecard.storage.database import Transaction


class EditorInput(Protocol):
    """What an editor sent."""

    @property
    def name(self) -> str: ...

    @property
    def audience(self) -> str: ...

    @property
    def source(self) -> str: ...

    def named(self, name: str) -> "EditorInput": ...

    def publish(self, ctx: PageContext, intent: Intent, base: str, move_from: str | None) -> Result: ...

    def as_seen(self, problem: Problem) -> Problem:
        """Return the problem with its line as the text box numbers it."""

    def compared(self, ctx: PageContext, tx: Transaction, old: str) -> Mapping[str, Any]:
        """Return the values with which `editor_difference.html` draws the change from an older source."""


@contextmanager
def problems_as_seen(draft: EditorInput, headline: str) -> Iterator[None]:
    """Reword an error that lists problems in the draft, so that it fits what the editor shows."""
    try:
        yield
    except Invalid as error:
        if not error.problems:
            raise
        raise Invalid(headline, map(draft.as_seen, error.problems)) from None


@dataclass(frozen=True, slots=True)
class Saving:
    """`seen` has the fingerprint that the person last saw for each audience, in lower case.

    `origin` is the audience whose text was opened, if the draft is now for another.
    """

    ctx: PageContext
    draft: EditorInput
    seen: Mapping[str, str]
    origin: str | None = None

    @classmethod
    def of(cls, ctx: PageContext, draft: EditorInput) -> "Saving":
        origin, opened = read_base(ctx.text("base"))
        bases = map(read_base, [ctx.text("base"), *ctx.texts("seen")])
        seen = {audience.casefold(): fingerprint for audience, fingerprint in bases}
        if opened:  # the item or its team may have been renamed since
            with ctx.read() as tx:
                if current := released(ctx, tx, draft.name, origin):
                    draft = draft.named(current.name)
                elif origin.startswith("team:"):
                    opened = ""  # the team has nothing to move
        moved = opened and origin.casefold() != draft.audience.casefold()
        return cls(ctx, draft, seen, origin if moved else None)

    def answer(self, confirm_private: bool = False) -> Response:
        """Save the draft, or ask the next question. Only a private text is saved without one."""
        ctx, decision, placement = self.ctx, self.ctx.text("decision"), self.ctx.text("placement")
        move_from = self.origin if placement == "move" else None
        is_final = bool(decision) or (self.draft.audience == "me" and not confirm_private)
        intent = Intent(
            ctx.text("message"), dry_run=not is_final, expect=(decision and ctx.text("plan")) or None
        )
        try:
            if self.origin and not (placement or decision) and (question := self._move_or_add(self.origin)):
                return question
            if move_from and self._has_changed(move_from):
                return self._conflict(move_from)
            if decision == "propose":  # the plan that was shown may have been that of a release
                self._publish(replace(intent, dry_run=True), move_from)
                intent = replace(intent, propose=True, expect=None)
            result = self._publish(intent, move_from)
        except StaleEdit:
            return self._conflict(self.draft.audience)
        except PlanChanged:
            return self._confirmation(self._publish(Intent(dry_run=True), move_from), again=True)
        except (Conflict, Invalid) as error:
            return self._way_out(error)
        if result.dry_run:
            return self._confirmation(result)
        return ctx.changed(result, prompt_link(self.draft.name, self.draft.audience == "me"))

    def _publish(self, intent: Intent, move_from: str | None) -> Result:
        with problems_as_seen(self.draft, "It cannot be saved yet"):
            return self.draft.publish(self.ctx, intent, self._seen(self.draft.audience), move_from)

    def _way_out(self, error: CuecardError) -> Response:
        """Say how to save a draft whose team or name can no longer be used. Raise any other error."""
        ctx, name = self.ctx, self.draft.name
        if error.code == "no_team":
            with ctx.read() as tx:
                teams = team_names(ctx, tx)
            return self._piece("editor_no_team", error.status, teams=teams)
        if error.code not in ("archived", "private_archived"):
            raise error
        if ctx.text("new"):
            raise Conflict(f"There is an archived {name}, which keeps its name. Choose another")
        who = "Restore it in another tab" if self._may_restore() else "Ask an editor to restore it"
        raise Conflict(f"{name} is archived, so nothing was saved. {who}, then save again here")

    def _may_restore(self) -> bool:
        return self.draft.audience == "me" or self.ctx.caller.may(Permission.RELEASE)

    def _seen(self, audience: str) -> str:
        return self.seen.get(audience.casefold(), "")

    def _has_changed(self, audience: str) -> bool:
        with self.ctx.read() as tx:
            now = released(self.ctx, tx, self.draft.name, audience)
        return now is not None and now.fingerprint != self._seen(audience)

    def _move_or_add(self, origin: str) -> Response | None:
        """Ask whether the first audience keeps its text, unless there is nothing to choose."""
        added, moved, obstacle = self._publish(Intent(dry_run=True), None), None, None
        try:
            moved = self._publish(Intent(dry_run=True), origin)
        except Forbidden:
            return None
        except (Conflict, Invalid) as error:
            obstacle = error
        if moved and moved.plan == added.plan:
            return None
        return self._piece("editor_placement", origin=origin, added=added, moved=moved, obstacle=obstacle)

    def _conflict(self, audience: str) -> Response:
        ctx, draft = self.ctx, self.draft
        with ctx.read() as tx:
            theirs = released(ctx, tx, draft.name, audience)
            if theirs is None and not self._seen(audience):  # it is not theirs to read
                raise Conflict(
                    f"There is already a {draft.name} for {ctx.say.who(audience)}, which is not the one "
                    "you get. Choose another name, or change who gets it"
                )
            last = last_change(ctx.caller, tx, draft.name, audience)
            difference = draft.compared(ctx, tx, theirs.source if theirs else "")
        return self._piece(
            "editor_conflict",
            409,
            audience=audience,
            theirs=theirs,
            last=last,
            edited=bool(self._seen(audience)),
            seen=base_of(theirs, audience),
            **difference,
        )

    def _confirmation(self, result: Result, again: bool = False) -> Response:
        ctx, draft, impact = self.ctx, self.draft, None
        with ctx.read() as tx:
            audiences = filter(None, (draft.audience, self.origin, "members", "public"))
            before = next(filter(None, (released(ctx, tx, draft.name, each) for each in audiences)), None)
            difference = draft.compared(ctx, tx, before.source if before else "")
            if draft.audience != "me" and ctx.caller.may(Permission.READ_LIBRARY):
                impact = assess(ctx.caller, tx, draft.name, draft.source, audience=draft.audience)
        changes = [each for each in result.changes if each.action != "unchanged"]
        return self._piece(
            "editor_confirm",
            result=replace(result, changes=changes),
            before=before,
            impact=impact,
            again=again,
            **difference,
        )

    def _piece(self, template: str, status: int = 200, **values: Any) -> Response:
        carried = {"accepted": self.ctx.texts("seen"), "placement": self.ctx.text("placement")}
        return self.ctx.piece(f"editor/{template}", status, draft=self.draft, **carried, **values)
