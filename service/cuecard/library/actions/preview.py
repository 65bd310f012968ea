"""Rendering a version or an unsaved text, as oneself or as someone else. It is not counted as use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuecard import audit
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.records import UserRecord
from cuecard.errors import Invalid, Problem
from cuecard.library.actions.edit import draft_step
from cuecard.library.actions.why import layers_of, person_for
from cuecard.library.audiences import Group, Order, audiences_of, containing, sees_library
from cuecard.library.includes import Includes, files_of
from cuecard.library.records import Item, Records
from cuecard.library.serving.catalogue import Layer, resolve
from cuecard.library.visibility import find_with_history, given_group, unknown, version_of
from cuecard.prompts import Argument, Message, Prompt, PromptFile, Reader, Signature, misreadings
from cuecard.prompts.checking.rules import reads
from cuecard.prompts.checking.stand_ins import live_stand_ins
from cuecard.prompts.context import FIELDS, LiveValues
from cuecard.prompts.render import text_message
from cuecard.prompts.template.analysis import Read
from cuecard.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class Subject:
    """What to preview: an unsaved `source`, else a `version`, else what the person gets now."""

    name: str
    source: str | None = None
    version: int | None = None
    audience: str | None = None  # whose partials and documents to use
    private: bool | None = None
    arguments: Mapping[str, object] = field(default_factory=dict)
    person: str | None = None  # an email


@dataclass(frozen=True, slots=True)
class Preview:
    """A rendered text.

    `problems` would stop a release, failed tests included. `errors` stopped this rendering.
    """

    name: str
    version: int | None
    arguments: Sequence[dict[str, object]]
    messages: Sequence[Message]
    problems: Sequence[Problem]
    errors: Sequence[Problem]


@dataclass(frozen=True, slots=True)
class PreparedPreview:
    """A compiled subject. It is rendered after the transaction, so that no write waits for a source."""

    subject: Subject
    prompt: Prompt | None
    version: int | None
    problems: Sequence[Problem]
    reader: Reader
    own: bool  # whether the reader is the caller

    @property
    def sources(self) -> Sequence[str]:
        """The sources to fetch. There are none for someone else, whose data is not the caller's to see."""
        return self.prompt.sources if self.prompt and self.own else ()

    def render(self, live: LiveValues | None = None) -> Preview:
        prompt = self.prompt
        if prompt is None:
            return Preview(self.subject.name, self.version, [], [], self.problems, [])
        try:
            messages, errors = shown(prompt, self.subject.arguments, self.reader, live), []
        except Invalid as error:
            messages, errors = [], _problems(error)
        arguments = prompt.listing.get("arguments", [])
        return Preview(prompt.name, self.version, arguments, messages, self.problems, errors)


def prepare_preview(
    caller: Caller, tx: Transaction, subject: Subject, shipped: Sequence[Layer]
) -> PreparedPreview:
    """Compile the subject. A preview as someone else is audited, and so needs a write transaction."""
    person, records = person_for(caller, tx, subject.person), Records(tx, caller.tenant.slug)
    prompt, version, shared = None, subject.version, False
    problems: list[Problem] = []
    try:
        if subject.source is not None:
            prompt, problems = _draft(caller, records, subject, subject.source, person)
        elif version is not None:
            item = find_with_history(caller, records, subject.name, subject.private)
            group, shared = given_group(caller, records, subject.audience), not item.owner
            prompt = compile_version(records, item, version, person, group)
        else:
            prompt, version, shared = _current(caller, records, subject.name, person, shipped)
            if not shared:  # a shared change can have broken it, since it never blocks one
                problems = records.checker.problems(prompt.file, prompt.parts, public=False)
    except Invalid as error:
        problems = _problems(error)
    if person and person.id != caller.user_id:
        details = {"name": subject.name, "version": version} if shared else {}
        audit.record(tx, caller, "prompt.preview", person.email, **details)
    own = person is not None and person.id == caller.user_id
    return PreparedPreview(subject, prompt, version, problems, reader_for(caller, person), own)


def fetch_version(caller: Caller, tx: Transaction, name: str, version: int) -> Prompt:
    """Compile a numbered version, as in `name@7`. Members can do so only for their private items."""
    records = Records(tx, caller.tenant.slug)
    private = None if caller.may(Permission.READ_LIBRARY) else True
    return compile_version(records, find_with_history(caller, records, name, private), version, caller.user)


def compile_version(
    records: Records, item: Item, version: int, person: UserRecord | None, group: Group | None = None
) -> Prompt:
    """Compile a version with the parts that `group` gets now, or else the person.

    A version that is only for other audiences gets the parts of one of those.
    """
    file = records.file(item, version_of(item, version).version)
    order = audiences_of(person)
    if item.owner:
        order = (f"private:{item.owner}", *order[1:])
    elif group:
        order = _order_in(group, person)
    elif holders := [key for key, each in item.releases.items() if each.version == version]:
        order = order if set(holders) & set(order) else containing(holders[0])
    return Prompt(file, files_of(Includes(records).parts(file, order, item.owner)))


def _order_in(group: Group, person: UserRecord | None) -> Order:
    """Return the person's audiences if they are in the group, or else the group's."""
    own = audiences_of(person)
    return own if group.key in own else group.containing


def reader_for(caller: Caller, person: UserRecord | None) -> Reader:
    return Reader(person.profile if person else None, caller.tenant.profile)


def shown(
    prompt: Prompt, arguments: Mapping[str, object], reader: Reader, live: LiveValues | None = None
) -> list[Message]:
    """Render a prompt or partial, or return a document as it is. With no `live`, its tests give stand-ins."""
    if prompt.file.kind == "document":
        return [text_message("user", prompt.file.body)]
    if prompt.sources:
        reader = reader.with_live(
            live_stand_ins(case.reader for case in prompt.file.tests) if live is None else live
        )
    return prompt.render(arguments, reader)


def _draft(
    caller: Caller, records: Records, subject: Subject, source: str, person: UserRecord | None
) -> tuple[Prompt, list[Problem]]:
    """Compile an unsaved text for the person, and check it for the audience that it is for."""
    caller.require(Permission.WRITE)
    step = draft_step(caller, records, subject.name, source, subject.audience)
    assert step.file
    file, group, own = step.file, step.group, audiences_of(caller.user)
    includes, author = Includes(records), None if group.owner or sees_library(caller) else own
    orders = (own, own) if group.owner else (group.containing, _order_in(group, person))
    checked, read = (files_of(includes.parts(file, order, group.owner, author)) for order in orders)
    problems = records.checker.problems(file, checked, group.key == "public")
    return Prompt(_standing_alone(file, read), read), [*problems, *misreadings(file)]


def _standing_alone(file: PromptFile, parts: Mapping[str, PromptFile]) -> PromptFile:
    """Declare as arguments the variables that a partial reads, so that it can be rendered alone."""
    if file.kind != "partial":
        return file
    uses: dict[str, list[Read]] = {}
    for _, read in reads(file, parts):
        if read.path[0] not in FIELDS and not read.called:
            uses.setdefault(read.path[0], []).append(read)
    arguments = (
        Argument(
            name,
            type="json" if any(read.path[1:] for read in found) else "string",
            required=not all(read.rooted for read in found),
        )
        for name, found in uses.items()
    )
    return replace(file, signature=Signature(file.name, arguments))


def _current(
    caller: Caller, records: Records, name: str, person: UserRecord | None, shipped: Sequence[Layer]
) -> tuple[Prompt, int | None, bool]:
    """Return what the person gets, its version, and whether it is shared."""
    entry = resolve(layers_of(caller, records, name, person, shipped), name)
    if entry is None:
        raise unknown(name)
    if isinstance(entry.ready, Prompt):
        return entry.ready, None, True
    if entry.ready:
        raise Invalid(f"{name} is written in Python, so it has no preview", code="python_prompt", name=name)
    (item,) = records.by_ids([entry.prompt_id])
    return compile_version(records, item, entry.version or 0, person), entry.version, not item.owner


def _problems(error: Invalid) -> list[Problem]:
    return error.problems or [error.at()]
