"""Lists of `{role, content}`, as the chat formats have them."""

from collections.abc import Iterator

from cuecard.importers.draft import Draft, check_size
from cuecard.importers.loose_yaml import as_text
from cuecard.importers.source import Lines, unreadable


def texts(draft: Draft, messages: list[object], lines: Lines, role_key: str) -> Iterator[str]:
    """Start a turn for each message, and yield its text for the caller to add."""
    size = 0
    for number, message in enumerate(messages, 1):
        if isinstance(message, dict) and message.get("type") == "placeholder":
            text = f"[messages: {as_text(message.get('name'))}]"
            draft.kept("placeholder for messages", text, lines.of_next('"placeholder"'))
            draft.start_turn("user", lines.first)
            draft.add(text)
            continue
        if not isinstance(message, dict) or not message.get("role") or "content" not in message:
            raise unreadable(f"Message {number} needs a role and content", lines.first)
        line = lines.of_next(role_key)
        text = _text(message["content"], line)
        check_size(size := size + len(text))
        draft.start_turn(as_text(message["role"]), line)
        yield text


def _text(content: object, line: int) -> str:
    if isinstance(content, dict):
        raise unreadable("The content is not text; put quotes around a value that starts with {", line)
    if not isinstance(content, list):
        return as_text(content)
    if not all(isinstance(part, dict) and "text" in part for part in content):
        raise unreadable("The content has parts that are not text", line)
    return "\n\n".join(as_text(part["text"]) for part in content)
