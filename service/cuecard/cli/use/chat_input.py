"""The chat's input line: a fuzzy menu of prompts after `/`, and the server's suggestions for arguments."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from itertools import islice

import mcp_types as types
from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app_session
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, FuzzyCompleter, WordCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from cuecard.cli.output import one_line
from cuecard.cli.use.list_get import signature
from cuecard.client import Client, slash
from cuecard.errors import CuecardError

MENU_LENGTH = 200
# Anything longer was pasted, and is not worth parsing or sending at every key.
LONGEST_COMPLETED = 1_000


class Interrupted(Exception):
    """Ctrl-C at a question."""


class Picker(Completer):
    """Reads lines. `commands` are the chat's own, by name; a prompt of the same name wins."""

    def __init__(self, client: Client, commands: dict[str, str]) -> None:
        self.prompts: dict[str, types.Prompt] = {}
        self._client = client
        self._commands = commands
        keys = _line_break_keys()
        keys.add("enter")(self._on_enter)
        self._session: PromptSession[str] = PromptSession(
            completer=self, key_bindings=keys, interrupt_exception=Interrupted
        )

    async def refresh(self) -> None:
        if self._client.capabilities.prompts:
            self.prompts = {prompt.name: prompt for prompt in await self._client.list_prompts()}

    async def read_line(self) -> str:
        return await self._session.prompt_async("> ", handle_sigint=False)

    async def read_argument(
        self, prompt: types.Prompt, argument: types.PromptArgument, others: dict[str, str]
    ) -> str:
        completer = _Values(self._client, prompt.name, argument.name, others)
        session: PromptSession[str] = PromptSession(
            completer=completer, key_bindings=_line_break_keys(), interrupt_exception=Interrupted
        )
        return await session.prompt_async(
            f"{one_line(argument.name)}: ",
            placeholder=[("fg:ansibrightblack", one_line(argument.description or ""))],
            pre_run=session.default_buffer.start_completion,
            handle_sigint=False,
        )

    async def confirm(self, question: str) -> bool:
        # What was typed before the question appeared is not an answer to it.
        keyboard = get_app_session().input
        clear_typeahead(keyboard)
        with keyboard.raw_mode():
            while keyboard.read_keys():
                pass
        session: PromptSession[str] = PromptSession(
            interrupt_exception=Interrupted, eof_exception=Interrupted
        )
        answer = await session.prompt_async(f"{one_line(question)} [y/N] ", handle_sigint=False)
        return answer.strip().lower() in ("y", "yes")

    def split(self, line: str) -> tuple[str, str]:
        """Split a line into a command's name and the rest.

        Other servers' names may hold spaces, or differ only in case.
        """
        line = line.removeprefix("/")
        fitting = [
            name for name in self.prompts if line.startswith(name) and not line[len(name) :][:1].strip()
        ]
        typed = max(fitting, key=len, default=None) or "".join(line.split(maxsplit=1)[:1])
        return typed if fitting else typed.lower(), line.lstrip()[len(typed) :]

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        described = {
            name: f"{prompt.description or prompt.title or ''}  {signature(prompt.model_dump())}"
            for name, prompt in self.prompts.items()
        }
        described |= {name: text for name, text in self._commands.items() if name not in described}
        typed = document.text_before_cursor[1:]
        # Of names that fit equally well, the shortest is the closest.
        names = sorted(described, key=len) if typed else list(described)
        matches = FuzzyCompleter(WordCompleter(names), WORD=True)
        for match in islice(matches.get_completions(Document(typed), complete_event), MENU_LENGTH):
            yield Completion(match.text, -len(typed), one_line(match.text), one_line(described[match.text]))

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        line = document.text_before_cursor
        if len(line) > LONGEST_COMPLETED:
            return
        # A failure here only leaves the menu short. Running the command reports it.
        with suppress(CuecardError):
            if line == "/":
                await self.refresh()
        if _is_naming(line):
            found = self.get_completions(document, complete_event)
        else:
            found = await self._arguments(line) if line.startswith("/") else []
        for completion in found:
            yield completion

    async def _arguments(self, line: str) -> list[Completion]:
        name, text = self.split(line)
        if not (prompt := self.prompts.get(name)):
            return []
        words = list(slash.words(text))
        word = words[-1] if words and words[-1].end() == len(text) else None
        key, typed = (word["name"], word["value"]) if word else (None, "")
        try:
            others = slash.parse(prompt, text[: word.start()] if word else text)
        except CuecardError:
            return []
        left = [argument for argument in prompt.arguments or () if argument.name not in others]
        found = []
        for target in [key] if key else [each.name for each in left if each.required][:1]:
            values = await _Values(self._client, name, target, others).suggest(typed.lstrip('"'))
            found += [Completion(slash.quoted(value), -len(typed), one_line(value)) for value in values]
        return found + [
            Completion(
                f"{each.name}=", -len(typed), one_line(f"{each.name}="), one_line(each.description or "")
            )
            for each in left
            if not key and each.name.startswith(typed)
        ]

    def _on_enter(self, event: KeyPressEvent) -> None:
        """Submit the line or, if it is part of a name, complete it, so that a slip sends no prompt."""
        buffer = event.current_buffer
        name, _ = self.split(buffer.text)
        if _is_naming(buffer.text) and name not in self.prompts and name not in self._commands:
            for best in self.get_completions(Document(buffer.text), CompleteEvent()):
                buffer.document = Document(f"/{best.text} ")
                return
        buffer.validate_and_handle()


def _line_break_keys() -> KeyBindings:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return keys


def _is_naming(line: str) -> bool:
    return line.startswith("/") and line.split() == [line]


class _Values(Completer):
    def __init__(self, client: Client, prompt: str, argument: str, others: dict[str, str]) -> None:
        self._client = client
        self._prompt = prompt
        self._argument = argument
        self._others = others

    async def suggest(self, typed: str) -> list[str]:
        with suppress(CuecardError):
            if self._client.capabilities.completions and len(typed) <= LONGEST_COMPLETED:
                return await self._client.complete(self._prompt, self._argument, typed, self._others)
        return []

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return []

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        typed = document.text_before_cursor
        for value in await self.suggest(typed):
            yield Completion(value, -len(typed), one_line(value))
