"""The rules that hold when a file is saved, followed through its partials."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from time import thread_time

from cuecard import limits
from cuecard.errors import Invalid, Problem
from cuecard.prompts.arguments import Argument
from cuecard.prompts.audience import PUBLIC, Audience
from cuecard.prompts.checking.test_cases import Case
from cuecard.prompts.context import BRIEFING, FIELDS, TEAM_FIELDS, names_under, sources_in
from cuecard.prompts.includes import gather
from cuecard.prompts.names import kind_of
from cuecard.prompts.parsing.file import PromptFile
from cuecard.prompts.render import Prompt
from cuecard.prompts.template.analysis import LIVE, TEAM, Facts, Path, Read
from cuecard.prompts.template.compile import Template
from cuecard.prompts.template.dialect import FUNCTIONS, unknown
from cuecard.prompts.template.lexer import LITERAL_HINT
from cuecard.prompts.wording import Report, nearest

_TEST_SECONDS = 2


@dataclass(frozen=True, slots=True)
class CheckReport:
    case: Case
    failures: tuple[Problem, ...]


def check(file: PromptFile, parts: Mapping[str, PromptFile], audience: Audience) -> list[Problem]:
    """Return why `file` cannot be released to `audience` with these parts, failed tests included."""
    return broken_rules(file, parts, audience) or [
        failure for outcome in run_tests(Prompt(file, parts)) for failure in outcome.failures
    ]


def broken_rules(file: PromptFile, parts: Mapping[str, PromptFile], audience: Audience) -> list[Problem]:
    try:
        parts = gather(file, parts.get)
    except Invalid as error:
        return error.problems
    return list(dict.fromkeys(islice(_broken_rules(file, parts, audience == PUBLIC), Report.LIMIT)))


def _broken_rules(file: PromptFile, parts: Mapping[str, PromptFile], public: bool) -> Iterator[Problem]:
    for template, read in reads(file, parts):
        if fault := _misread(file, read, public):
            fault = Invalid(fault) if isinstance(fault, str) else fault
            problem = fault.at(template.path, template.line_at(read.offset))
            yield problem if template.path == file.path else problem.led_by(f"Included by {file.name}: ")
    if len(sources_in([read.path for _, read in reads(file, parts)])) > limits.SOURCES_PER_PROMPT:
        yield Problem(f"{file.name} reads over the limit of {limits.SOURCES_PER_PROMPT} sources.", file.path)
    if not public:
        return
    for includer in (file, *parts.values()):
        for name, line in includer.references():
            if kind_of(name) == "document":
                message = f"{file.name} is public, so it cannot use the document {name}. Narrow its audience."
                yield Problem(message, includer.path, line)
    for argument in file.arguments:
        if argument.suggests_documents:
            message = f"{file.name} is public, so it cannot suggest documents. Narrow its audience."
            yield Problem(message, file.path, argument.line)


def _misread(file: PromptFile, read: Read, public: bool) -> Invalid | str | None:
    """Say what is wrong with a read, if anything. A fault that the console rewords has a code."""
    root, *rest = read.path
    if root == "user" and public:
        message = (
            f"{file.name} is public, so it has no user to read. Narrow its audience, or use an argument."
        )
        return Invalid(message, code="public_reads_user")
    if read.called and not (rest and root in FIELDS):
        return None if root in FUNCTIONS else unknown("function", root, FUNCTIONS)
    # Clients verify a skill against its digest, so its text cannot change with the clock.
    if file.is_skill and root not in ("user", "tenant", *(each.name for each in file.arguments)):
        return f"{file.name} is a skill, so it can read only user and tenant, not {root}. {LITERAL_HINT}"
    if file.is_skill and read.path[:2] == LIVE:
        return f"{file.name} is a skill, so it cannot read user.live. Put that in a prompt."
    if root in FIELDS:
        if rest and rest[0] not in FIELDS[root]:
            hint = nearest(rest[0], FIELDS[root]) or f" Its fields are {', '.join(FIELDS[root])}."
            return f"{root} has no field {rest[0]}.{hint}"
        if read.path[:2] == TEAM and rest[1:] and rest[1] not in TEAM_FIELDS:
            return (
                f"user.team has no field {rest[1]}. Write user.team.name or user.team.attributes.{rest[1]}."
            )
        if read.path == LIVE:
            return "Name the source, as in user.live.tickets. Only sources that are named are fetched."
        return None
    if file.name == BRIEFING:
        return f"Unknown variable {root}. A briefing can read only {', '.join(FIELDS)}."
    if file.kind == "partial":
        return None  # Its variables are the arguments of whichever prompt includes it.
    argument = next((each for each in file.arguments if root in (each.name, each.alias)), None)
    if argument is None:
        hint = nearest(root, [*(each.name for each in file.arguments), *FIELDS], likeness=0.75)
        message = f"Unknown variable {root}.{hint or f' Declare it under arguments. {LITERAL_HINT}'}"
        return Invalid(message, code="unknown_variable", name=root, hint=hint)
    if rest and not rest[0].isdigit() and argument.type != "json":
        return f"{root} is a plain value, so it has no field {rest[0]}."
    if not (argument.required or argument.default is not None or read.rooted):
        return f"{root} is optional and may be absent here. Give it a default, or use {{% if {root} %}}."
    return None


def unused_arguments(file: PromptFile, parts: Mapping[str, PromptFile]) -> list[Argument]:
    used = {read.path[0] for _, read in reads(file, parts)}
    return [argument for argument in file.arguments if used.isdisjoint((argument.name, argument.alias))]


def reads(file: PromptFile, parts: Mapping[str, PromptFile]) -> Iterator[tuple[Template, Read]]:
    """Every read of an outside variable. In a partial it is guarded if each include of it is."""
    order: dict[str, PromptFile] = {}

    def add_after_parts(includer: PromptFile) -> None:
        for name in includer.uses:
            if name in parts and name not in order:
                add_after_parts(parts[name])
        order[includer.name] = includer

    add_after_parts(file)
    # For each partial: what is known to be present, and the local names, at every place that includes it.
    contexts: dict[str, tuple[Facts, frozenset[str]]] = {file.name: (frozenset(), frozenset())}
    for name, includer in reversed(order.items()):
        present, local = contexts.get(name, contexts[file.name])
        for template in includer.templates():
            for read in template.reads:
                if read.path[0] not in local:
                    yield template, replace(read, present=read.present | present) if present else read
            for include in template.includes:
                here = present | include.present, local | include.local
                elsewhere = contexts.get(include.name, here)
                contexts[include.name] = here[0] & elsewhere[0], here[1] & elsewhere[1]


def shape_of(part: PromptFile) -> tuple[object, ...]:
    """Return all that the rules read of a partial or document. Its plain text is no part of that."""
    variables = [(r.path, r.present, r.tolerant, r.called) for each in part.templates() for r in each.reads]
    included = [(i.name, i.present, i.local) for each in part.templates() for i in each.includes]
    return (part.uses, *variables, *included)


def setting_of(prompt: PromptFile) -> tuple[object, ...]:
    """Return all that the rules read of a prompt when they judge its parts."""
    arguments = [(a.name, a.alias, a.type, a.required, a.default is None) for a in prompt.arguments]
    included = [(i.name, i.present, i.local) for each in prompt.templates() for i in each.includes]
    sources = sources_in([read.path for each in prompt.templates() for read in each.reads])
    return prompt.is_skill, prompt.uses, arguments, included, sources


def attributes_needed(
    file: PromptFile, parts: Mapping[str, PromptFile], under: Path = ("user", "attributes")
) -> set[str]:
    """Return the attributes that are read with no guard or default: by default, the person's own."""
    return set(names_under(under, [read.path for _, read in reads(file, parts) if not read.guarded]))


def run_tests(prompt: Prompt) -> Iterator[CheckReport]:
    deadline = thread_time() + _TEST_SECONDS
    for case in prompt.file.tests:
        if thread_time() > deadline:
            reasons = [f"the tests before it used up the limit of {_TEST_SECONDS} seconds"]
        else:
            try:
                reasons = list(case.judge(prompt.render(case.arguments, case.reader)))
            except Invalid as error:
                reasons = list(case.judge_error(" ".join([f"{error.message}.", *map(str, error.problems)])))
        path = prompt.file.path
        yield CheckReport(
            case, tuple(Problem(f"{case.name} failed: {why}", path, case.line) for why in reasons)
        )
