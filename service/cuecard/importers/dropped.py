"""Files picked one by one, with no folders to say what they are. They may be ours or another tool's."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from cuecard.errors import Invalid, Problem
from cuecard.importers.convert import Conversion, convert
from cuecard.importers.names import derived_name
from cuecard.importers.source import SourceFile
from cuecard.prompts import PromptFile, check, misreadings, parse, path_for, with_fields
from cuecard.prompts.names import DOCUMENTS, label_for
from cuecard.prompts.parsing.file import normalise
from cuecard.prompts.parsing.markdown import Layout
from cuecard.skills.comparison import what_can_run
from cuecard.skills.folder import stated_audience
from cuecard.skills.paths import SKILL_FILE
from cuecard.skills.reading import UnreadFile, read_skill
from cuecard.skills.version import source_of

OURS, DOCUMENT, SKILL = "cuecard", "document", "skill"
_ONLY_OURS = re.compile(r"^(audience|tests|template)\s*:", re.M)
_ARGUMENTS = re.compile(r"^arguments\s*:", re.M)


def read_dropped(files: Mapping[str, bytes], format: str | None = None) -> Iterator[Conversion]:
    for key in files:
        if format in (OURS, DOCUMENT):
            yield _as_it_is(files, key, format)[0]
        elif format == SKILL or (format is None and key.lower() == SKILL_FILE.lower()):
            yield _skill(key, files[key])
        elif format is None and key.lower().endswith(".md"):
            yield from _markdown(files, key)
        else:
            yield from convert(files, format, only=key)


def _skill(key: str, content: bytes) -> Conversion:
    """Read a file as the SKILL.md of a skill that has no other files. Its text is the skill's source."""
    try:
        bundle = read_skill({SKILL_FILE: UnreadFile.of(content)}, "untitled")
        skill = bundle.skill
        text = source_of(skill, stated_audience(skill, None))
    except Invalid as error:
        return Conversion(key, SKILL).refuse_for(error.problems[0] if error.problems else error.at())
    notes = [
        Problem(f"Can run on people’s computers ({each.kind}): {each.detail}", key, each.line)
        for each in what_can_run(None, skill, bundle.read)
    ]
    notes.append(
        Problem("The skill will hold only this file. If it has others, upload its zip under Skills.")
    )
    return Conversion(key, SKILL, name=skill.name, text=text, notes=notes, needs_name=not skill.text.name)


def _markdown(files: Mapping[str, bytes], key: str) -> list[Conversion]:
    """Read a file as ours if it has our fields, or is valid as ours and no other tool's.

    A broken file with our fields is refused. Read as plain text, it would lose its arguments and audience.
    """
    (ours, file), theirs = _as_it_is(files, key, OURS), convert(files, only=key)
    header = Layout.of(normalise(files[key].decode(errors="replace"))).header
    unclaimed = all(each.format == "markdown" for each in theirs)
    if _ONLY_OURS.search(header) or (unclaimed and _ARGUMENTS.search(header)):
        return [ours]
    if not unclaimed or file is None:
        return theirs
    if all(template.literal for template in file.templates()):
        ours.format, ours.notes = "markdown", theirs[0].notes
    elif not file.uses and check(file, {}, file.audience):
        return theirs
    return [ours]


def _as_it_is(files: Mapping[str, bytes], key: str, format: str) -> tuple[Conversion, PromptFile | None]:
    path = f"{DOCUMENTS}/{key}" if format == DOCUMENT else key
    name = derived_name(PurePosixPath(key).stem)
    if format == DOCUMENT:
        named = f"{name or 'untitled'}.{derived_name(PurePosixPath(key).suffix) or 'txt'}"
    else:
        named = ("_" if key.startswith("_") else "") + (name or "untitled")
    try:
        text = SourceFile(files, key, PurePosixPath()).text
        file = parse(text, path_for(named))
        if problems := misreadings(file):
            raise Invalid("", problems)
        unnamed = not name and file.name == named
        if not label_for(path).isascii():  # Read under its own name, it gets that as its title.
            text = parse(with_fields(text, name=file.name), path).source
    except Invalid as error:
        return Conversion(key, format).refuse_for(error.problems[0] if error.problems else error.at()), None
    return Conversion(key, format, name=file.name, text=text, needs_name=unnamed), file
