"""Bringing a folder up to date with the library, without losing a text that only the folder has."""

import posixpath
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from cuecard.cli.changes import Json
from cuecard.cli.publish.checkout import Checkout, write_json, write_text
from cuecard.errors import Conflict, Problem
from cuecard.library.bases import base_key
from cuecard.prompts import Audience, check_name, path_for, with_fields
from cuecard.prompts.audience import MEMBERS
from cuecard.prompts.disk import BASE_FILE
from cuecard.prompts.names import name_for
from cuecard.skills.disk import remove_skill, write_skill
from cuecard.skills.folder import AUDIENCE_FILE, named_audience, read_audience_file
from cuecard.skills.paths import SKILL_FILE
from cuecard.skills.reading import Bundle
from cuecard.skills.skill import ReadFile, Skill
from cuecard.skills.version import is_skill_source, parse_skill

SET_ASIDE = ".cuecard-replaced"


class HeldFile(NamedTuple):
    key: str  # from `base_key`
    fingerprint: str

    def as_json(self) -> Json:
        audience, _, name = self.key.rpartition("/")
        return {"name": name, "audience": audience, "fingerprint": self.fingerprint}


# Gives a reader of a stored skill's files, which need not fetch those that a local copy has.
Download = Callable[[Skill, Bundle | None], ReadFile]
# Gives the library's id, and for each text "replaced", "ended" or None, as POST /pull/fates does.
AskFates = Callable[[Sequence[HeldFile]], tuple[str, Mapping[HeldFile, str | None]]]


class Pull:
    """One pull into a folder.

    The folder's record says what was edited here. It never shows that a text is safe to lose, since it may
    be from another library, another reader, or a time that a restore has undone. Only the library can.
    """

    def __init__(self, checkout: Checkout, sources: Iterable[Json], force: bool) -> None:
        self._checkout, self._folder, self._force = checkout, checkout.folder, force
        self._remote = {base_key(each["audience"], each["name"]): each for each in sources}
        self._there: dict[str, str] = {key: each["fingerprint"] for key, each in self._remote.items()}
        self._local, self._skills = checkout.contents(self._remote_skill)
        self._fates: Mapping[HeldFile, str | None] = {}
        self._actions: list[tuple[str, str, str]] = []  # each with its path and key
        self.strangers = 0  # files that are kept because the library does not answer for their text
        self.copies: set[str] = set()  # the keys of files that go by force, and so are copied first
        self.run = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"

    def plan(self, ask: AskFates) -> None:
        """Decide what to do with each file. Raises Conflict if one has changed both here and there."""
        bases = self._checkout.bases
        held = {*bases.items(), *((key, here) for key, (_, here) in self._local.items())}
        library, self._fates = ask([HeldFile(*each) for each in sorted(held - self._there.items())])
        self._adopt(library)
        problems = []
        for key in sorted(self._local.keys() | self._remote.keys()):
            path, here = self._local.get(key) or (_path(self._remote[key]), None)
            there = self._there.get(key)
            if here == there or (there is None and key not in bases):
                continue
            target = self._folder / _place(path if there is None else _reshaped(path, self._remote[key]))
            action = self._action(key, here) if here else "added"
            if (here is None or target != self._folder / _place(path)) and target.exists():
                message = f"This is not {key}, which belongs here. Move it away."
                problems.append(Problem(message, _place(path)))
            elif action is None:
                problems.append(Problem("This has changed both here and on the server.", path))
            else:
                self._actions.append((action, path, key))
        if problems:
            raise Conflict(
                "Nothing was written. Commit or copy these files, pull with --force, and redo your edits",
                problems,
            )

    def carry_out(self, download: Download) -> list[tuple[str, str]]:
        """Change the files, and return (action, path) for each that differed.

        The record follows the files one by one, so that an interrupted pull can simply be run again.
        """
        bases = self._checkout.bases
        bases |= {key: here for key, (_, here) in self._local.items() if here == self._there.get(key)}
        for key in bases.keys() - self._local.keys():
            if self._fate(key, bases[key]) == "ended":
                del bases[key]
        # Before any file, so that private ones are never without what keeps them out of Git.
        self._checkout.save(with_private=any(key.startswith("me/") for key in self._remote))
        done = []
        try:
            for action, path, key in self._actions:
                if key in self.copies:
                    self._set_aside(path)
                if action == "removed":
                    self._require_untouched(key, path)
                    self._remove(path)
                    del bases[key]
                elif action != "kept":
                    path = self._store(key, path, download)
                    bases[key] = self._there[key]
                done.append((action, _place(path)))
        finally:
            self._checkout.save()
        return done

    def _remote_skill(self, name: str, audience: str) -> Skill | None:
        source = self._remote.get(base_key(audience, name), {}).get("source", "")
        return parse_skill(source, path_for(name)).skill if is_skill_source(source) else None

    def _adopt(self, library: str) -> None:
        """Tie the folder to this library, so that two libraries' files are not mixed by accident."""
        checkout = self._checkout
        if checkout.library not in ("", library) and not self._force:
            raise Conflict(
                f"Nothing was written, because {self._folder} was pulled from another library. Pull into "
                f"another folder or, to mix the two, delete its {BASE_FILE}"
            )
        # The record of 0.1.0 names no library. It is taken for this one's once they have a text in common.
        common = checkout.bases.items() & self._there.items() or any(self._fates.values())
        if common or checkout.library or not checkout.bases:
            checkout.library = library

    def _action(self, key: str, here: str) -> str | None:
        """Return what to do with a file that differs from the library's, or None for a conflict."""
        there, base = self._there.get(key), self._checkout.bases.get(key)
        action, needed = ("updated", "replaced") if there else ("removed", "ended")
        if base in (here, None) and self._fate(key, here) == needed:
            return action
        if there is None and self._fate(key, base) != needed:
            self.strangers += 1
            return "kept"
        if self._force:
            self.copies.add(key)
            return action
        self.strangers += here == base
        return "kept" if base in (here, there) and base else None

    def _fate(self, key: str, fingerprint: str | None) -> str | None:
        return self._fates.get(HeldFile(key, fingerprint or ""))

    def _set_aside(self, path: str) -> None:
        """Copy a file or a skill to a hidden folder, which neither a push nor Git looks in."""
        write_text(self._folder / SET_ASIDE / ".gitignore", "*\n")
        place = _place(path)
        for each in [f"{place}/{name}" for name in self._skills[path].members] if place != path else [path]:
            source, copy = self._folder / each, self._folder / SET_ASIDE / self.run / each
            if not source.exists():  # SKILL.md may be spelt in lower case
                source = next(file for file in source.parent.iterdir() if file.name.lower() == "skill.md")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy)

    def _require_untouched(self, key: str, target: str) -> None:
        """Raise Conflict unless an item is as the plan found it, and nothing new is where it is to go."""
        path, here = self._local.get(key, (None, None))
        if target != path and (self._folder / _place(target)).exists():
            path = target
        elif path is None or self._checkout.still_holds(path, key, here, self._skills.get(path)):
            return
        raise Conflict(f"{_place(path)} changed while the pull ran, so it stopped there. Pull again")

    def _store(self, key: str, path: str, download: Download) -> str:
        """Write a source in place of what is at `path`, and return where it went."""
        remote = self._remote[key]
        name, source, target = remote["name"], remote["source"], _reshaped(path, remote)
        if is_skill_source(source):
            skill, folder = parse_skill(source, path_for(name)).skill, self._folder / _place(target)
            read = download(skill, self._skills.get(path))
            contents = {file: read(file) for file in skill.bundled}  # first, since this takes the longest
            self._require_untouched(key, target)
            _record_audience(folder.parent, skill, Audience.parse(remote["audience"]))
            write_skill(folder, skill, contents.__getitem__)
        else:
            text = source if name_for(target) == name else with_fields(source, name=name)
            self._require_untouched(key, target)
            write_text(self._folder / target, text)
        if target != path:  # a prompt has become a skill, or the reverse
            self._remove(path)
        return target

    def _remove(self, path: str) -> None:
        if path in self._skills:
            remove_skill(self._folder / _place(path))
        else:
            (self._folder / path).unlink()


def _place(path: str) -> str:
    """Return the file that a path means or, for a skill, its folder."""
    return path.removesuffix(f"/{SKILL_FILE}")


def _reshaped(path: str, source: Json) -> str:
    """Return where a source goes, given where its item is now. That differs if only one is a skill."""
    is_skill = is_skill_source(source["source"])
    if is_skill == (_place(path) != path):
        return path
    check_name(source["name"])
    return posixpath.join(posixpath.dirname(_place(path)), _file_name(source))


def _file_name(source: Json) -> str:
    return f"{source['name']}/{SKILL_FILE}" if is_skill_source(source["source"]) else path_for(source["name"])


def _record_audience(folder: Path, skill: Skill, audience: Audience) -> None:
    """Make a later push send the skill back to this audience, without touching its SKILL.md."""
    record, typed = folder / AUDIENCE_FILE, named_audience(skill)
    recorded, named = read_audience_file(record) if record.exists() else (None, {})
    if typed == str(audience) or (not typed and audience == (recorded or MEMBERS)):
        return
    if recorded not in (None, audience) or (recorded is None and folder.name != _folder_for(audience)):
        raise Conflict(
            f"{skill.name} is for {audience}, which {folder} is not. Move it to {_folder_for(audience)}/"
        )
    write_json(record, {"audience": str(audience), "named": named | ({skill.name: typed} if typed else {})})


def _path(source: Json) -> str:
    """Return where a new source goes. The server's words are checked, since they choose the place."""
    check_name(source["name"])
    return f"{_folder_for(Audience.parse(source['audience']))}/{_file_name(source)}"


def _folder_for(audience: Audience) -> str:
    name = "".join(
        each if each.isalnum() or each in "@._-" else quote(each, safe="") for each in audience.name or ""
    )
    return f"{audience.kind}{name and '-'}{name}"
