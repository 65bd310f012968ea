"""Importing skills unchanged from a repository, a plugin, a marketplace or a zip."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuecard.errors import Invalid, Problem
from cuecard.importers.convert import Conversion
from cuecard.importers.names import distinct
from cuecard.importers.source import unreadable
from cuecard.skills.disk import list_folder, write_skill
from cuecard.skills.exclusions import clutter_in
from cuecard.skills.paths import SKILL_FILE, printable
from cuecard.skills.reading import Bundle, Tree, located, outermost, read_skill, skill_folders

_TEST_DATA = frozenset({"test", "tests", "__tests__", "fixtures", "testdata"})
_OUTSIDE = re.compile(r"\$\{CLAUDE_PLUGIN_ROOT\}[\w./-]*|(?<=\]\()\.\./[\w./-]+")
_PLUGIN_PARTS = {
    "Hooks": re.compile(r"hooks/[^/]*\.json|hooks\.json"),
    "An agent": re.compile(r"(\.claude/)?agents/.*\.md"),
    "MCP servers": re.compile(r"\.?mcp\.json"),
    "Language servers": re.compile(r"\.lsp\.json"),
    "An output style": re.compile(r"output-styles/.*\.md"),
}
_MANIFEST_PARTS = {"hooks": "Hooks", "mcpServers": "MCP servers", "lspServers": "Language servers"}
_MANIFESTS = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", ".claude/settings.json")
_MANIFEST_BYTES = 4_000_000


@dataclass
class _SomeFiles(Mapping[str, bytes]):
    """The files that `convert` is to look at, each read only when asked for."""

    paths: dict[str, None]
    read: Callable[[str], bytes]

    def __getitem__(self, path: str) -> bytes:
        if path not in self.paths:
            raise KeyError(path)
        return self.read(path)

    def __contains__(self, path: object) -> bool:
        return path in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


def import_tree(
    tree: Tree,
    name: str,
    convert: Callable[[Mapping[str, bytes]], list[Conversion]],
    format: str | None,
    out: Path,
    files: Mapping[str, bytes] | None = None,
) -> tuple[list[Conversion], list[Problem]]:
    """Copy the skills to `out`, convert the other files, and name what is left behind.

    `files` is the same tree on disk, where a link to a prompt may be followed.
    """

    def read(path: str) -> bytes:
        if files is None and (fault := tree[path].fault):
            raise unreadable(fault)
        return tree[path].read() if files is None else files[path]

    folders = skill_folders(tree, name, any_case=True) if format in (None, "skill") else {}
    skills = list(_copy_skills(folders, name, out))
    listed = [path for path in tree if not clutter_in(path)] if files is None else files
    rest = dict.fromkeys(path for path in listed if outermost(path, folders) is None)
    if folders:
        rest[".git"] = None  # As in a repository, loose Markdown beside skills is not taken for prompts.
    prompts = convert(_SomeFiles(rest, read))
    _rename_clashing_prompts(prompts, skills)
    return prompts + skills, list(_left_behind(tree, folders))


def _copy_skills(folders: Mapping[str, Tree], root_name: str, out: Path) -> Iterator[Conversion]:
    """Copy each skill to a folder of its name in `out`, and say what became of it."""
    copied: dict[str, tuple[str, str]] = {}  # {name: (its source, its digest)}
    for folder, members in folders.items():
        result = Conversion(printable(folder) or ".", "skill")
        if _TEST_DATA.intersection(folder.partition("skills/")[0].split("/")[:-1]):
            yield replace(result, skipped=True, reason="Test data, not a skill")
            continue
        try:
            bundle = read_skill(members, posixpath.basename(folder) or root_name)
            skill, notes = bundle.skill, list(_notes(bundle))
            if first := copied.get(skill.name):
                if first[1] == skill.digest:
                    yield replace(result, name=skill.name, skipped=True, reason=f"The same as {first[0]}")
                    continue
                skill = skill.named(distinct(skill.name, folder))
                notes.insert(0, f"named {skill.name}, because {first[0]} is {bundle.skill.name}")
            result.name = skill.name
            _save(replace(bundle, skill=skill), out / skill.name)
        except Invalid as error:
            yield result.refuse(" ".join(map(str, error.problems[:3])) or error.message)
            continue
        copied[skill.name] = result.source, skill.digest
        result.text, result.notes = skill.main.decode(), located(map(Problem, notes), printable(folder))
        yield result


def _notes(bundle: Bundle) -> Iterator[str]:
    yield from bundle.warnings
    if bundle.left_out:
        yield f"Left out: {', '.join(bundle.left_out)}"
    if outside := dict.fromkeys(_OUTSIDE.findall(bundle.skill.text.body)):
        yield f"It refers to files outside its folder, which readers may not have: {', '.join(outside)}"


def _save(bundle: Bundle, folder: Path) -> None:
    try:
        if not folder.exists():
            return write_skill(folder, bundle.skill, bundle.read)
        with suppress(Invalid, NotADirectoryError):
            if read_skill(list_folder(folder), folder.name).skill.digest == bundle.skill.digest:
                return None
    except OSError as error:
        raise Invalid(f"{folder} cannot be written: {error.strerror}") from None
    raise Invalid(f"{folder.name}/ is already there and differs; delete it to import this again")


def _left_behind(tree: Tree, skills: Mapping[str, Tree]) -> Iterator[Problem]:
    """Name the parts of plugins that are neither skills nor commands."""
    manifests = {path: end for path in tree for end in _MANIFESTS if f"/{path}".endswith(f"/{end}")}
    roots = {"", *(path.removesuffix(end) for path, end in manifests.items())}
    for path in sorted(tree):
        if clutter_in(path) or (outermost(path, skills) is not None and path not in manifests):
            continue
        inside = [path.removeprefix(root) for root in roots if path.startswith(root)]
        parts = [what for what, shape in _PLUGIN_PARTS.items() if any(map(shape.fullmatch, inside))]
        parts += _declared(tree, path) if path in manifests else ()
        yield from (Problem(f"Left behind: {what}", printable(path)) for what in parts)


def _declared(tree: Tree, path: str) -> list[str]:
    """List what a manifest holds itself, and the plugins that a marketplace keeps in other repositories."""
    if tree[path].fault or tree[path].size > _MANIFEST_BYTES:
        return []
    try:
        manifest = json.loads(tree[path].read())
        plugins = manifest.get("plugins") or []
        parts = [
            what for key, what in _MANIFEST_PARTS.items() if any(key in each for each in (manifest, *plugins))
        ]
        return parts + [
            f"The plugin {printable(str(each.get('name')))}, which is kept elsewhere. Import it from there"
            for each in plugins
            if isinstance(each.get("source"), dict)
        ]
    except (Invalid, ValueError, TypeError, AttributeError, RecursionError):
        return ["Whatever this declares, since it cannot be read"]


def _rename_clashing_prompts(prompts: list[Conversion], skills: list[Conversion]) -> None:
    """Rename each prompt that has a skill's name, as a plugin's command often does."""
    names = {each.name: each.source for each in skills if each.text}
    for prompt in prompts:
        if prompt.text and (source := names.get(prompt.name)):
            taken, prompt.name = prompt.name, distinct(prompt.name, prompt.source)
            message = f"named {prompt.name}, because {source}/{SKILL_FILE} is {taken}"
            prompt.notes.insert(0, Problem(message, prompt.source, prompt.line))
