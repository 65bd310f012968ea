"""The skill editor's form, read back as a folder. A file that was not changed keeps its bytes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from cuecard.console.context import PageContext
from cuecard.console.library.audience_menu import chosen_audience
from cuecard.console.review.skill_changes import SkillChanges
from cuecard.errors import Invalid, NotFound, Problem
from cuecard.library.actions import Intent, Result, skills
from cuecard.prompts.parsing.file import normalise
from cuecard.skills.comparison import difference
from cuecard.skills.front_matter import SkillText
from cuecard.skills.paths import SKILL_FILE, name_fault, printable
from cuecard.skills.reading import Bundle, UnreadFile, read_skill
from cuecard.skills.skill import SkillFile, text_of
from cuecard.skills.version import source_of
from cuecard.storage.database import Transaction
from cuecard.web.pages import field, form_of

_FILE = re.compile(r"(644|755) (\d{1,9}) ([0-9a-f]{64}) (.+)")
_TEMPLATE = "cuecard-template"


@dataclass(frozen=True)
class SkillDraft:
    """The first `hidden_lines` of its SKILL.md stand for fields outside the text box."""

    bundle: Bundle
    audience: str
    hidden_lines: int = 0

    @property
    def name(self) -> str:
        return self.bundle.skill.name

    @property
    def source(self) -> str:
        return source_of(self.bundle.skill)

    def named(self, name: str) -> "SkillDraft":
        return replace(self, bundle=replace(self.bundle, skill=self.bundle.skill.named(name)))

    def publish(self, ctx: PageContext, intent: Intent, base: str, move_from: str | None) -> Result:
        return ctx.publish(
            skills.save_skill,
            intent,
            bundle=self.bundle,
            quota_mib=ctx.services.settings.tenant_storage_mib,
            base=base,
            audience=self.audience,
            move_from=move_from,
        )

    def as_seen(self, problem: Problem) -> Problem:
        """Return the problem with its line as the text box numbers it."""
        if problem.file == f"{self.name}/{SKILL_FILE}" and problem.line and problem.line > self.hidden_lines:
            return replace(problem, file=None, line=None).led_by(f"Line {problem.line - self.hidden_lines}: ")
        return problem

    def compared(self, ctx: PageContext, tx: Transaction, old: str) -> Mapping[str, Any]:
        own = {file.digest: file for file in self.bundle.skill.bundled}

        def read(file: SkillFile) -> bytes:
            if file.digest in own:
                return self.bundle.read(own[file.digest])
            return skills.download(ctx.caller, tx, [file.digest])[0]

        found = difference(self.name, old, self.source, read)
        return {"can_run": found.can_run, "files": SkillChanges().shown(found.files), "bundle": self.bundle}


def read_skill_draft(ctx: PageContext) -> SkillDraft:
    name = ctx.text("name")
    if fault := name_fault(name):
        raise Invalid(fault)
    main = main_text(ctx)
    text = SkillText.parse(main)
    if ctx.text("view") == "file" and text.name not in (None, name):
        raise Invalid(
            f"The name line says {text.name}, but this skill is {name}. "
            + ("Make them the same" if ctx.text("new") else "To rename it, use Versions and releases")
        )
    if not text.body.strip():
        raise Invalid("Write its instructions first")
    tree = {SKILL_FILE: UnreadFile.of(main.encode(), bool(ctx.text("executable")))}
    for path, member in _bundled(ctx):
        if path in tree:
            raise Invalid("Two files have the same name", [Problem("Remove or rename one.", printable(path))])
        tree[path] = member
    hidden_lines = 0 if ctx.text("view") == "file" else text.head.count("\n")
    return SkillDraft(read_skill(tree, name), chosen_audience(ctx) or "me", hidden_lines)


def main_text(ctx: PageContext) -> str:
    """Return SKILL.md. The form rewrites only the fields that were changed in it."""
    original, typed = unquote(field(ctx.request, "original")), field(ctx.request, "text")
    if ctx.text("view") == "file":
        return retyped(original, typed)
    text = SkillText.parse(original)
    if ctx.text("new") and ctx.text("name"):
        text = text.with_field("name", ctx.text("name"))
    if ctx.text("description") != normalise(text.given_description):
        text = text.with_field("description", ctx.text("description"))
    if bool(ctx.text("personalised")) != (text.setting(_TEMPLATE).lower() == "true"):
        given = text.fields.get("metadata")
        metadata = dict(given) if isinstance(given, dict) else {}
        metadata.pop(_TEMPLATE, None)
        if ctx.text("personalised"):
            metadata[_TEMPLATE] = "true"
        text = text.with_field("metadata", metadata or None)
    return text.head + retyped(text.body, typed)


def retyped(original: str, typed: str) -> str:
    """Return what was typed, with the byte order mark and line endings that a text box drops."""
    typed = normalise(typed)
    if typed == normalise(original):
        return original
    if original.count("\r\n") * 2 > original.count("\n"):
        typed = typed.replace("\n", "\r\n")
    return "\ufeff" * original.startswith("\ufeff") + typed


def spelled(file: SkillFile) -> str:
    """Spell a stored file for a form. It takes one field, since a form may send only 1,000."""
    return f"{755 if file.executable else 644} {file.size} {file.digest} {file.path}"


def read_spelled(text: str) -> SkillFile:
    if found := _FILE.fullmatch(text):
        return SkillFile(found[4], found[3], int(found[2]), found[1] == "755")
    raise Invalid("The form names a file that it was not given. Reload the page")


def contents_of(ctx: PageContext, files: list[SkillFile]) -> dict[str, bytes]:
    """Return these files' contents by digest, if they are the caller's to read."""
    digests = list({file.digest for file in files})
    with ctx.read() as tx:
        if gone := set(skills.missing(ctx.caller, tx, digests)):
            problems = [
                Problem("Add it again.", printable(each.path)) for each in files if each.digest in gone
            ]
            raise NotFound("Some files have expired or been removed since you opened the page", problems)
        return dict(zip(digests, skills.download(ctx.caller, tx, digests), strict=True))


def _bundled(ctx: PageContext) -> list[tuple[str, UnreadFile]]:
    """Return the files that are only listed, then those that are open in a text box."""
    listed = [read_spelled(each) for each in ctx.texts("file")]
    origins = [read_spelled(each) if each else None for each in ctx.texts("open.file")]
    contents = contents_of(ctx, [*listed, *filter(None, origins)])
    members = [(file.path, UnreadFile.of(contents[file.digest], file.executable)) for file in listed]
    texts = map(str, form_of(ctx.request).getlist("open.text"))
    for origin, path, mode, typed in zip(
        origins, ctx.texts("open.path"), ctx.texts("open.mode"), texts, strict=False
    ):
        if not path and typed.strip():
            raise Invalid("Give the new file a name, such as references/notes.md")
        if path:
            original = (origin and text_of(contents[origin.digest])) or ""
            members.append((path, UnreadFile.of(retyped(original, typed).encode(), mode == "755")))
    return members
