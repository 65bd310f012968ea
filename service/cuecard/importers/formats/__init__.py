"""One module a format. Each has `recognises(source)` and `read(source)`."""

from collections.abc import Iterable
from typing import Protocol

from cuecard.errors import Invalid
from cuecard.importers.draft import Draft
from cuecard.importers.formats import (
    claude,
    codex,
    copilot,
    dotprompt,
    fabric,
    gemini,
    github_models,
    langfuse,
    open_webui,
    plain,
    prompts_chat,
    skill,
)
from cuecard.importers.source import SourceFile


class PromptFormat(Protocol):
    SUFFIXES: tuple[str, ...]

    def recognises(self, source: SourceFile) -> bool:
        """Whether a file with one of the suffixes is in this format, by its path and a glance inside."""

    def read(self, source: SourceFile) -> Iterable[Draft]:
        """Raises `Invalid` for a broken file, and `NotAPrompt` for a sound one that holds something else."""


# The first to recognise a file reads it.
FORMATS: dict[str, PromptFormat] = {
    "skill": skill,
    "copilot": copilot,
    "fabric": fabric,
    "codex": codex,
    "claude": claude,
    "markdown": plain,
    "gemini": gemini,
    "csv": prompts_chat,
    "dotprompt": dotprompt,
    "github-models": github_models,
    "open-webui": open_webui,
    "langfuse": langfuse,
}
ALIASES = {"cursor": "markdown", "vscode": "copilot", "skills": "skill", "prompts-chat": "csv"}


def format_named(name: str) -> str:
    name = ALIASES.get(name.lower(), name.lower())
    if name not in FORMATS:
        raise Invalid(f"Unknown format {name!r}. The formats are {', '.join(FORMATS)}.")
    return name
