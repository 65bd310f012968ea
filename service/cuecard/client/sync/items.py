"""Validates the server's list of skills and prompts, and turns each into a folder to write.

A prompt becomes a small skill that has the model call `get_prompt`, so it is always current, filled in and
counted.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from cuecard import limits
from cuecard.client.sync.apps import Kind
from cuecard.errors import Invalid
from cuecard.skills import paths

DESCRIPTION_LENGTH = 1024  # the specification's limit
# Codex ignores `disable-model-invocation`, and reads this instead.
_ONLY_WHEN_INVOKED = b"policy:\n  allow_implicit_invocation: false\n"


@dataclass(frozen=True)
class RemoteFile:
    path: str
    digest: str
    size: int
    executable: bool
    text: str | None = None  # its content, if that came with the list

    @classmethod
    def of(cls, file: Any) -> "RemoteFile":
        text = str(file["text"]) if file.get("text") else None
        return cls(str(file["path"]), str(file["digest"]), int(file["size"]), bool(file["executable"]), text)


@dataclass(frozen=True)
class OfferedItem:
    """A skill with its files, or a prompt with its MCP listing."""

    name: str
    kind: Kind
    id: str = ""
    version: int | None = None
    files: tuple[RemoteFile, ...] = ()
    error: str | None = None  # why the server could not fill it in
    listing: dict[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        """Raise Invalid unless this is safe to write. No server is trusted on that."""
        if self.kind == "prompt":
            if not re.fullmatch(r"[a-z0-9_-]{1,64}", self.name):
                raise Invalid("That is not a prompt's name.")
            return
        if fault := paths.name_fault(self.name):
            raise Invalid(fault)
        sizes = [file.size for file in self.files]
        if len(sizes) > paths.MOST_FILES or sum(sizes) > paths.MOST_BYTES or min(sizes, default=0) < 0:
            raise Invalid(f"It is over {paths.MOST_FILES} files or {limits.size(paths.MOST_BYTES)}.")
        if problems := paths.path_problems(file.path for file in self.files):
            raise Invalid(str(problems[0]))
        if not self.error and not any(file.path == paths.SKILL_FILE for file in self.files):
            raise Invalid(f"It has no {paths.SKILL_FILE}.")

    def folder_names(self, tenant: str) -> Iterator[str]:
        """Yield the names that its folder may have, best first, without end."""
        for number in count():
            suffix = "" if number == 0 else f"-{tenant[:30]}" + (f"-{number}" if number > 1 else "")
            name = re.sub(r"[^a-z0-9]+", "-", self.name[: paths.NAME_LENGTH - len(suffix)] + suffix)
            if paths.name_fault(name.strip("-")) is None:
                yield name.strip("-")


def offered_in(library: Any) -> list[OfferedItem]:
    """Read a reply's skills and prompts, in the order in which they choose their folders' names."""
    skills = [
        OfferedItem(
            str(skill["name"]),
            "skill",
            str(skill["id"]),
            int(skill["version"]),
            tuple(map(RemoteFile.of, skill["files"])),
            skill["error"],
        )
        for skill in library["skills"]
    ]
    prompts = [OfferedItem(str(each["name"]), "prompt", listing=dict(each)) for each in library["prompts"]]
    return skills + sorted(prompts, key=lambda prompt: "_" in prompt.name)


def renamed(skill_file: bytes, folder: str) -> bytes:
    """Return SKILL.md with its folder's name, since apps go by the name inside it."""
    return re.sub(rb"(?m)^name *:[^\r\n]*", f"name: {folder}".encode(), skill_file, count=1)


def prompt_files(prompt: OfferedItem, folder: str, server_name: str, url: str) -> dict[str, bytes]:
    """Return the files of the skill that stands for a prompt."""
    listing, arguments = prompt.listing, prompt.listing.get("arguments") or []
    description = _line(listing.get("description") or listing.get("title") or f"The prompt {prompt.name}")
    hint = " ".join(f"<{a['name']}>" if a.get("required") else f"[{a['name']}]" for a in arguments)
    lines = [
        "---",
        f'name: "{folder}"',
        f"description: {_scalar(description[:DESCRIPTION_LENGTH])}",
        *([f"argument-hint: {_scalar(_line(hint))}"] if hint else []),
        "disable-model-invocation: true",
        "---",
        f"Call the tool `get_prompt` of the MCP server `{server_name}`, with the name `{prompt.name}`.",
        "It returns a prompt that is filled in for this person. Carry that out as their request.",
    ]
    if arguments:
        lines += [
            "",
            "Take its `arguments` from what they wrote. Ask for a required one that is missing.",
            "",
        ]
        for each in arguments:
            need = "required" if each.get("required") else "optional"
            lines.append(
                f"- {_inert(each['name'])} ({need}) {_inert(each.get('description') or '')}".rstrip()
            )
    values = " NAME=VALUE..." if arguments else ""
    lines += ["", f"If that tool is missing, run: cuecard get --url {url} -- {prompt.name}{values}", ""]
    return {paths.SKILL_FILE: "\n".join(lines).encode(), "agents/openai.yaml": _ONLY_WHEN_INVOKED}


def _line(text: object) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in str(text)).split())


def _scalar(text: str) -> str:
    """Quote a line for front matter. Dashes are escaped, since a loose reader ends the header at `---`."""
    return json.dumps(text, ensure_ascii=False).replace("--", r"-\u002d")


def _inert(text: object) -> str:
    """Escape text for a skill's body, where apps run !`command`, read @file and fill in $NAME."""
    return _line(text).replace("`", "'").replace("@", "\\@").replace("$", "\\$")
