"""`cuecard chat`."""

import asyncio
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
import click
import mcp_types as types

from cuecard.cli import output
from cuecard.cli.hints import HINTS
from cuecard.cli.model_options import ModelChoice, model_options
from cuecard.cli.output import one_line
from cuecard.cli.remote import with_client
from cuecard.cli.use.chat_input import Interrupted, Picker
from cuecard.client import Client, flatten, slash
from cuecard.errors import CuecardError, Invalid
from cuecard.model.client import Model
from cuecard.model.conversation import Conversation, ToolCall

COMMANDS = {
    "retry": "Ask the model again after a failure",
    "clear": "Start a new conversation",
    "help": "Show how to use the chat",
    "quit": "Leave",
}
HELP = """\
/              Pick a prompt: type to filter, Tab or the arrows to choose, Enter to run
/NAME VALUE    Fill in a required argument; name="two words" fills in any
//TEXT         Send a line that starts with a slash
Alt-Enter      Start a new line
Ctrl-C         Stop an answer or a question; Ctrl-D leaves
""" + "\n".join(f"/{name:<14}{text}" for name, text in COMMANDS.items())
SUMMARY_LENGTH = 160


@click.command()
@model_options
@with_client
async def chat(client: Client, choice: ModelChoice) -> None:
    """Chat with a model, with the prompts of any MCP server as slash commands and its tools at hand.

    Answers need ANTHROPIC_API_KEY, or --api openai. Without a model you can still pick and render prompts.
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Invalid("The chat needs a terminal. In a script, use `cuecard get` or `cuecard eval`")
    await Chat(client, choice).run()


class Chat:
    def __init__(self, client: Client, choice: ModelChoice) -> None:
        self._client = client
        self._missing = choice.missing
        self._model = None if choice.missing else Model(choice.endpoint, self._note)
        self._picker = Picker(client, COMMANDS)
        self._conversation = Conversation(client, self, choice.max_rounds)
        self._mid_line = False

    async def run(self) -> None:
        await self._picker.refresh()
        output.note(
            f"Connected to {self._client.label}. Type / to pick a prompt, /help for help, Ctrl-D to leave."
        )
        if self._model is None:
            output.note(f"Prompts will be rendered but not answered. {self._missing}.")
        while True:
            try:
                with _stopped_by_ctrl_c():
                    await self._handle((await self._picker.read_line()).strip())
            except EOFError:
                return
            except Interrupted:
                self._note("Stopped. Ctrl-D leaves.")
            except CuecardError as error:
                self._note(f"Error: {error}")

    async def _handle(self, line: str) -> None:
        if line.startswith("/") and not line.startswith("//"):
            await self._command(line)
        elif line:
            self._conversation.say(line.removeprefix("/"))
            await self._answer()

    async def _command(self, line: str) -> None:
        name, _ = self._picker.split(line)
        if name not in COMMANDS:
            await self._picker.refresh()
        name, rest = self._picker.split(line)
        if prompt := self._picker.prompts.get(name):
            await self._run_prompt(prompt, slash.parse(prompt, rest))
        elif name == "quit":
            raise EOFError
        elif name == "help":
            output.note(HELP)
        elif name == "clear":
            self._conversation.clear()
            output.note("The conversation is empty.")
        elif name == "retry":
            if not self._conversation.awaits_model:
                raise Invalid("Nothing is waiting for an answer")
            await self._answer()
        else:
            raise Invalid(
                f"There is no prompt /{name}. Type / to see them, or // to send a line that starts with /"
            )

    async def _run_prompt(self, prompt: types.Prompt, arguments: dict[str, str]) -> None:
        for argument in prompt.arguments or ():
            while argument.required and not arguments.get(argument.name, "").strip():
                arguments[argument.name] = await self._picker.read_argument(prompt, argument, arguments)
        messages = (await self._client.get_prompt(prompt.name, arguments)).messages
        if not messages:
            raise Invalid(f"/{prompt.name} gave no messages")
        output.result(f"\n{flatten(messages)}\n")
        self._conversation.add_prompt(messages)
        if self._conversation.awaits_model:
            await self._answer()

    async def _answer(self) -> None:
        if self._model is None:
            output.note(f"Not sent. {self._missing}.")
            return
        try:
            await self._conversation.respond(self._model)
        except CuecardError as error:
            advice = "/retry asks again; /clear starts over." if self._conversation.awaits_model else ""
            if error.code == "model_refused":
                advice = "Everything since its last answer was taken out of the conversation."
            self._note(f"Error: {error.worded(HINTS)}\n{advice}")
        else:
            self._note("")

    def on_text(self, text: str) -> None:
        click.echo(output.printable(text), nl=False)
        self._mid_line = not text.endswith("\n")

    def on_call(self, call: ToolCall) -> None:
        arguments = _brief(json.dumps(call.arguments, ensure_ascii=False))
        self._note(f"* {one_line(call.name)} {arguments}\n  {'Failed: ' * call.failed}{_brief(call.result)}")

    async def allows(self, call: ToolCall) -> bool:
        arguments = json.dumps(call.arguments, indent=2, ensure_ascii=False)
        self._note(f"The model wants to run {one_line(call.name)}, which may change something:\n{arguments}")
        return await self._picker.confirm(f"Run {call.name}?")

    def _note(self, text: str) -> None:
        output.note("\n" * self._mid_line + text)
        self._mid_line = False


def _brief(text: str) -> str:
    return one_line(text[:SUMMARY_LENGTH]) + "..." * (len(text) > SUMMARY_LENGTH)


@contextmanager
def _stopped_by_ctrl_c() -> Iterator[None]:
    """Ctrl-C cancels the work inside, and leaves the connections open."""
    loop = asyncio.get_running_loop()
    with anyio.CancelScope() as scope:
        previous = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(scope.cancel))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
    if scope.cancelled_caught:
        raise Interrupted
