"""Writing a skill: its instructions beside its files, or a whole folder from a zip."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from starlette.responses import PlainTextResponse, Response

from cuecard import limits
from cuecard.console.context import PageContext
from cuecard.console.editor.opening import released
from cuecard.console.editor.saving import Saving
from cuecard.console.editor.skill_form import (
    SkillDraft,
    contents_of,
    main_text,
    read_skill_draft,
    read_spelled,
    spelled,
)
from cuecard.console.library.audience_menu import chosen_audience, team_names, usual_audience
from cuecard.errors import Invalid, Problem
from cuecard.library.actions import skills
from cuecard.prompts import path_for
from cuecard.skills.archive import read_zip
from cuecard.skills.exclusions import secret_in
from cuecard.skills.folder import named_audience
from cuecard.skills.front_matter import SkillText
from cuecard.skills.paths import SKILL_FILE, folded, printable
from cuecard.skills.reading import layout_problems
from cuecard.skills.skill import SkillFile, media_type, text_of
from cuecard.skills.version import parse_skill

EDITABLE_BYTES = 256 * limits.KIB
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")


@dataclass(frozen=True, slots=True)
class FileRow:
    file: SkillFile

    @property
    def value(self) -> str:
        return spelled(self.file)

    @property
    def editable(self) -> bool:
        """Whether to offer a text box. It goes by the name, so that listing a skill reads no file."""
        kind = media_type(self.file.path) or ""
        return self.file.size <= EDITABLE_BYTES and (kind.endswith("+xml") or not kind.startswith(_NOT_TEXT))


def editor_values(name: str, source: str, wants_form: bool) -> dict[str, Any]:
    """Return what `skill_editor.html` needs of a skill's source, which is empty for a new one."""
    skill = parse_skill(source, path_for(name)).skill if source else None
    return {
        **_fields(skill.main.decode() if skill else "", wants_form),
        "executable": bool(skill and skill.executable),
        "files": list(map(FileRow, skill.bundled if skill else ())),
    }


def switch_view(ctx: PageContext) -> Response:
    return ctx.piece("editor/skill_swap", **_fields(main_text(ctx), ctx.text("to") == "form"))


def open_file(ctx: PageContext) -> Response:
    """Replace a file's row with a text box."""
    file = read_spelled(ctx.text("chosen"))
    text = text_of(contents_of(ctx, [file])[file.digest])
    if text is None or file.size > EDITABLE_BYTES:
        reason = "is not text" if text is None else f"is over {limits.size(EDITABLE_BYTES)}"
        raise Invalid(
            f"{file.path} {reason}, so it cannot be edited here. Add a file of that name to replace it"
        )
    return ctx.piece("editor/skill_open_file", file=file, value=spelled(file), text=text.lstrip("\ufeff"))


def add_files(ctx: PageContext) -> Response:
    """Store dropped files until the skill is saved. One with a listed file's name takes its place."""
    folder = ctx.text("folder").replace("\\", "/").strip("/")
    contents = {f"{folder}/{name}".lstrip("/"): content for name, content in ctx.files().items()}
    problems = layout_problems({path: len(content) for path, content in contents.items()})
    for path, content in contents.items():
        if folded(path) == folded(SKILL_FILE):
            problems.append(Problem(f"{path} is the instructions. Paste its text under Whole file."))
        elif fault := secret_in(content):
            problems.append(Problem(fault, printable(path)))
    if problems:
        raise Invalid("Nothing was added", problems)
    _store(ctx, list(contents.values()))
    # A browser does not say whether a file is executable, so a replacement keeps the bit.
    runs = {file.path for file in map(read_spelled, ctx.texts("file")) if file.executable}
    runs |= {path for path, mode in ctx.rows("open.path", "open.mode") if mode == "755"}
    files = [SkillFile.of(path, content, path in runs) for path, content in contents.items()]
    return ctx.piece("editor/skill_added_files", files=list(map(FileRow, files)))


def save(ctx: PageContext) -> Response:
    return Saving.of(ctx, read_skill_draft(ctx)).answer()


def show_upload(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        teams = team_names(ctx, tx)
    return ctx.page("editor/skill_upload", teams=teams, audience=ctx.text("audience") or usual_audience(ctx))


def store_piece(ctx: PageContext) -> Response:
    """Keep one piece of a zip that is too large for a request, and answer with its digest."""
    return PlainTextResponse(" ".join(_store(ctx, list(ctx.files().values()))))


def upload(ctx: PageContext) -> Response:
    """Show what a zip would change, then release it. The confirmed plan stands in for a base."""
    if pieces := ctx.text("pieces").split():
        with ctx.read() as tx:
            file_name, data = ctx.text("file_name"), b"".join(skills.download(ctx.caller, tx, pieces))
    else:
        file_name, data = next(iter(ctx.files().items()))
    bundle, audience = read_zip(data, file_name), chosen_audience(ctx) or "me"
    if (named := named_audience(bundle.skill)) and named.casefold() != audience.casefold():
        warning = f"Its own front matter says that it is for {named}, but the menu above decides."
        bundle = replace(bundle, warnings=(warning, *bundle.warnings))
    with ctx.read() as tx:
        now = released(ctx, tx, bundle.skill.name, audience)
    seen = {audience.casefold(): now.fingerprint} if now else {}
    return Saving(ctx, SkillDraft(bundle, audience), seen).answer(confirm_private=True)


def _store(ctx: PageContext, contents: list[bytes]) -> list[str]:
    with ctx.write() as tx:
        return skills.upload(ctx.caller, tx, contents, quota_mib=ctx.services.settings.tenant_storage_mib)


def _fields(main: str, wants_form: bool) -> dict[str, Any]:
    """`original` is percent-encoded, since a browser would change the line endings of a hidden field."""
    text = SkillText.parse(main) if wants_form else None
    return {"text": text, "typed": (text.body if text else main).lstrip("\ufeff"), "original": quote(main)}
