"""What a change asks for, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from cuecard.errors import Conflict
from cuecard.library.audiences import Group
from cuecard.library.effects import Action, Standing
from cuecard.library.records import Checker, Key
from cuecard.library.states import ItemState
from cuecard.prompts import PromptFile

MESSAGE_CHARACTERS = 2_000

Verb = Literal["release", "hide", "show", "withdraw", "prune", "archive", "rollback", "restore", "rename"]


class StaleEdit(Conflict):
    """Someone else changed the text after the caller read it."""


class PlanChanged(Conflict):
    """The change would no longer do what its preview said."""


@dataclass(frozen=True, slots=True)
class Reversal:
    """Puts some fields of an item's state back as they were before an earlier change."""

    change: int
    fields: tuple[str, ...]
    before: ItemState
    was_approved: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    """One thing to do to an item.

    `show` ends a hiding, and gives the audience `version` if it had one before. `prune` withdraws, and
    archives the item if that was its last release.
    """

    verb: Verb
    name: str
    group: Group  # the audience; a step about the whole item uses only its owner
    file: PromptFile | None = None  # to release; or else `version`
    version: int | None = None
    reversal: Reversal | None = None  # for a rollback or restore
    new_name: str | None = None
    base: str | None = None  # the fingerprint that the audience must still have; empty for no text
    follows: bool = False  # a private step that is taken only together with the shared ones

    @property
    def key(self) -> Key:
        return self.group.owner, self.name

    @property
    def audience(self) -> str | None:
        """The key of the one audience that the step is about, if there is one."""
        return None if self.verb in ("archive", "rollback", "restore", "rename") else self.group.key


@dataclass(frozen=True, slots=True)
class Intent:
    """How to make a change. A dry run writes nothing, so a read transaction will do for it."""

    message: str = ""
    dry_run: bool = False
    propose: bool = False  # ask for review even where none is required
    or_propose: bool = False  # ask for review if the caller may not release, where that is otherwise refused
    expect: str | None = None  # the `plan` of a dry run: do exactly that, or raise PlanChanged
    checker: Checker = field(default_factory=Checker)


@dataclass(frozen=True, slots=True)
class Stamp:
    """Who a change is by, and why."""

    reason: str
    message: str
    author_id: str | None
    approver_id: str | None = None
    proposal: int | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happens to one audience's release. `ended` is the end of a trial.

    `others` are the audiences that still get something else. If it `replaces`, the audience got another
    text under this name. If it `shadows`, a private item comes before a shared one that its owner gets.
    """

    name: str
    audience: str
    action: Action
    version: int | None
    previous_version: int | None
    proposed: bool = False
    overrides_builtin: bool = False
    others: Sequence[Standing] = ()
    file: str | None = None
    fingerprint: str | None = None
    replaces: bool = False
    shadows: bool = False


@dataclass(frozen=True, slots=True)
class Result:
    """What a change did, or would do.

    Changes marked `proposed` have not happened: they wait in `proposal`, which a dry run does not file.
    `summary` says who gets what, with an entry for each item. `notes` concern only the caller. `change` is
    the number in the history. Send `plan` back as `expect` to do exactly what a dry run showed.
    """

    changes: Sequence[Outcome]
    proposal: int | None
    dry_run: bool
    change: int | None = None
    summary: Sequence[str] = ()
    notes: Sequence[str] = ()
    plan: str = ""
