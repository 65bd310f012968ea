"""GitHub Models prompt files."""

import re

from cuecard.importers import loose_yaml
from cuecard.importers.draft import Draft
from cuecard.importers.formats import messages
from cuecard.importers.source import Lines, NotAPrompt, SourceFile, unreadable

SUFFIXES: tuple[str, ...] = (".yml", ".yaml")

_OWN_SUFFIXES = (".prompt.yml", ".prompt.yaml")
_PLACEHOLDER = re.compile(r"\{\{([\w.-]+)\}\}")
_MESSAGES_KEY = r"""^(?:\xef\xbb\xbf)?["']?messages["']?[ \t]*:"""


def recognises(source: SourceFile) -> bool:
    if source.has_suffix(*_OWN_SUFFIXES):
        return True
    return b"role" in source.data and bool(re.search(_MESSAGES_KEY.encode(), source.data, re.M))


def read(source: SourceFile) -> list[Draft]:
    fields = loose_yaml.load(source.text)
    if not isinstance(fields, dict) or not isinstance(fields.get("messages"), list):
        reason = "The YAML has no list of `messages`"
        raise unreadable(reason) if source.has_suffix(*_OWN_SUFFIXES) else NotAPrompt(reason)

    title, description = (loose_yaml.as_text(fields.get(key)).strip() for key in ("name", "description"))
    draft = Draft(source.stem(*_OWN_SUFFIXES), title, description)
    key = re.search(_MESSAGES_KEY, source.text, re.M)
    lines = Lines(source.text).after(key.start() if key else 0)
    for text in messages.texts(draft, fields["messages"], lines, "role:"):
        draft.add_text(text, _PLACEHOLDER, lambda found: draft.argument(found[1]).placeholder)
    return [draft]
