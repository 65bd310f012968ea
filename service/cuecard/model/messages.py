"""A prompt's messages in the forms that model APIs take. What a form cannot hold is an error."""

import html
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import mcp_types as types

from cuecard.errors import Invalid
from cuecard.model.api import Block

IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
PDF = "application/pdf"
OPENAI_AUDIO = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


def flatten(messages: Iterable[types.PromptMessage]) -> str:
    """One string, each turn under its role. An attachment that is not text is named in its place."""
    return "\n\n".join(
        f"[{role}]\n" + "\n\n".join(as_text(message.content) for message in turn)
        for role, turn in groupby(messages, lambda message: message.role)
    )


def plain_text(messages: Sequence[types.PromptMessage]) -> str:
    """A lone message as it is; several, flattened."""
    return as_text(messages[0].content) if len(messages) == 1 else flatten(messages)


def to_anthropic(messages: Iterable[types.PromptMessage]) -> list[Block]:
    """The `messages` of Anthropic's Messages API."""
    return _turns(messages, anthropic_block, "Anthropic")


def to_openai(messages: Iterable[types.PromptMessage]) -> list[Block]:
    """The `messages` of OpenAI's Chat Completions API."""
    return _turns(messages, _openai_block, "OpenAI")


def as_text(content: types.ContentBlock) -> str:
    if binary := _binary(content):
        media_type, data = binary
        return f"[attachment: {media_type}, {len(data.rstrip('=')) * 3 // 4:,} bytes]"
    match content:
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return f'<resource uri="{html.escape(uri)}">\n{text}\n</resource>'
        case types.ResourceLink(name=name, uri=uri):
            return f"[link to {name}: {uri}]"
    assert isinstance(content, types.TextContent)
    return content.text


def anthropic_block(content: types.ContentBlock) -> Block | None:
    """Return the content as a block of Anthropic's API, or None if it takes no such attachment."""
    if not (binary := _binary(content)):
        return text_block(as_text(content))
    media_type, data = binary
    kind = "image" if media_type in IMAGES else "document" if media_type == PDF else None
    return (
        {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}} if kind else None
    )


def text_block(text: str) -> Block:
    # Anthropic refuses a blank block.
    return {"type": "text", "text": text if text.strip() else "[empty]"}


def _openai_block(content: types.ContentBlock) -> Block | None:
    if not (binary := _binary(content)):
        return text_block(as_text(content))
    media_type, data = binary
    url = f"data:{media_type};base64,{data}"
    if media_type in IMAGES:
        return {"type": "image_url", "image_url": {"url": url}}
    if media_type in OPENAI_AUDIO:
        return {"type": "input_audio", "input_audio": {"data": data, "format": OPENAI_AUDIO[media_type]}}
    return (
        {"type": "file", "file": {"filename": "document.pdf", "file_data": url}}
        if media_type == PDF
        else None
    )


def _binary(content: types.ContentBlock) -> tuple[str, str] | None:
    """The media type and base64 data of an attachment that is not text."""
    match content:
        case types.ImageContent() | types.AudioContent():
            return content.mime_type.lower(), content.data
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return (resource.mime_type or "application/octet-stream").lower(), resource.blob
    return None


def _turns(
    messages: Iterable[types.PromptMessage], convert: Callable[[types.ContentBlock], Block | None], api: str
) -> list[Block]:
    turns: list[Block] = []
    for number, message in enumerate(messages, 1):
        block = convert(message.content)
        if block is None or (message.role == "assistant" and block["type"] != "text"):
            raise Invalid(
                f"Message {number} is {as_text(message.content)}, "
                f"which {api} does not take from the {message.role}"
            )
        if not turns or turns[-1]["role"] != message.role:
            turns.append({"role": message.role, "content": []})
        turns[-1]["content"].append(block)
    return turns
