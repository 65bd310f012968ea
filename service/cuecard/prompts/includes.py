"""Finding the partials and documents that a file needs."""

from collections.abc import Callable

from cuecard import limits
from cuecard.errors import Invalid
from cuecard.prompts.names import kind_of
from cuecard.prompts.parsing.file import PromptFile
from cuecard.prompts.wording import Report, quoted


def gather(file: PromptFile, find: Callable[[str], PromptFile | None]) -> dict[str, PromptFile]:
    """Find all that `file` includes, directly or not. Raises Invalid for a gap, a cycle or deep nesting."""
    parts: dict[str, PromptFile] = {}
    # How many levels of partials lie below each one, so that none is walked twice.
    heights: dict[str, int] = {}
    report = Report(file.path)

    def visit(includer: PromptFile, trail: tuple[str, ...]) -> int:
        height = 0
        for name, line in dict(includer.references()).items():
            fault = _misplaced(name, trail, heights.get(name, 0))
            if not fault and name not in parts:
                if part := find(name):
                    parts[name] = part
                    heights[name] = visit(part, (*trail, name))
                else:
                    fault = _missing(name)
            if fault:
                report.problems.append(fault.at(includer.path, line))
            elif kind_of(name) == "partial":
                height = max(height, heights[name] + 1)
        return height

    visit(file, (file.name,))
    report.raise_any()
    return parts


def _misplaced(name: str, trail: tuple[str, ...], height: int) -> Invalid | None:
    if kind_of(name) == "prompt":
        message = f"{quoted(name)} cannot be included. A partial's name starts with _."
        return Invalid(message, code="not_a_partial", name=quoted(name))
    if name.startswith("_") and "." in name:
        bare = quoted(name.partition(".")[0])
        return Invalid(
            f"A partial's name has no extension. Write {bare}.", code="partial_extension", name=bare
        )
    if name in trail:
        cycle = " → ".join((*trail, name))
        return Invalid(f"Partials include each other in a cycle: {cycle}.", code="include_cycle", cycle=cycle)
    if kind_of(name) == "partial" and len(trail) + height > limits.PARTIAL_DEPTH:
        message = f"Partials are nested over the limit of {limits.PARTIAL_DEPTH} deep."
        return Invalid(message, code="includes_too_deep", limit=str(limits.PARTIAL_DEPTH))
    return None


def _missing(name: str) -> Invalid:
    return Invalid(
        f"There is no {kind_of(name)} {quoted(name)} for this audience. "
        "It must exist, with an audience that contains this file's.",
        code=f"missing_{kind_of(name)}",
        name=quoted(name),
    )
