"""What the server gives a model: one text and, for a skill, a tool that reads its files. Nothing writes."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mcp_types as types

from cuecard import limits
from cuecard.context import Context
from cuecard.errors import Invalid, NotFound
from cuecard.library.actions import skills
from cuecard.library.actions.preview import shown
from cuecard.prompts import Message, Prompt, Reader
from cuecard.prompts.wording import nearest, quoted
from cuecard.skills.skill import Skill, SkillFile, text_of
from cuecard.skills.version import SkillVersion

LARGEST_FILE = 256 * limits.KIB
_GET_SKILL = types.Tool(
    name="get_skill",
    description="Read one of the skill's files.",
    input_schema={
        "type": "object",
        "properties": {"name": {"type": "string"}, "path": {"type": "string"}},
        "required": ["path"],
    },
    annotations=types.ToolAnnotations(read_only_hint=True),
)


@dataclass(frozen=True)
class TextSource:
    """A `PromptSource` with one prompt. `render` and `read` are called in a thread."""

    render: Callable[[Mapping[str, object]], Sequence[Message]]
    skill: Skill | None = None
    read: Callable[[SkillFile], bytes] | None = None
    instructions = None

    @classmethod
    def of_version(cls, context: Context, prompt: Prompt, reader: Reader) -> "TextSource":
        """A stored text, with no live data. It ignores arguments that only another version has."""
        known = {argument.name for argument in prompt.arguments}

        def render(arguments: Mapping[str, object]) -> Sequence[Message]:
            return shown(prompt, {key: arguments[key] for key in arguments if key in known}, reader)

        def read(file: SkillFile) -> bytes:
            with context.read() as tx:
                return skills.download(context.caller, tx, [file.digest])[0]

        return cls(render, prompt.file.skill if isinstance(prompt.file, SkillVersion) else None, read)

    async def get_prompt(self, name: str, arguments: Mapping[str, object]) -> types.GetPromptResult:
        messages = await asyncio.to_thread(self.render, arguments)
        return types.GetPromptResult.model_validate({"messages": messages})

    async def offered_tools(self) -> list[types.Tool]:
        return [_GET_SKILL] if self.skill and self.skill.bundled else []

    async def call_tool(self, name: str, arguments: Mapping[str, Any]) -> types.CallToolResult:
        assert self.skill and self.read
        files = {file.path: file for file in self.skill.bundled}
        path = str(arguments.get("path", "")).removeprefix("./")
        if path not in files:
            raise NotFound(f"{self.skill.name} has no other file {quoted(path)}.{nearest(path, files)}")
        file = files[path]
        text = text_of(await asyncio.to_thread(self.read, file)) if file.size <= LARGEST_FILE else None
        if text is None:
            raise Invalid(f"{path} is not text, or is over the limit of {limits.size(LARGEST_FILE)}")
        return types.CallToolResult(content=[types.TextContent(text=text)])
