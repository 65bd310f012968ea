"""A set of files, checked together with no database."""

from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType

from cuecard.errors import Invalid, Problem
from cuecard.prompts.audience import Audience
from cuecard.prompts.checking.misreadings import misreadings
from cuecard.prompts.checking.rules import CheckReport, broken_rules, run_tests
from cuecard.prompts.disk import DiskFiles
from cuecard.prompts.includes import gather
from cuecard.prompts.names import DOCUMENTS, name_for
from cuecard.prompts.parsing.file import PromptFile, parse
from cuecard.prompts.render import Prompt
from cuecard.prompts.walk import FolderEntry, root_of, walk
from cuecard.prompts.wording import counted


class Folder:
    """Parsed and checked files. Where several share a name, `prompts` and `documents` hold the widest."""

    parse = staticmethod(parse)

    def __init__(self, sources: Mapping[str, str], beside: Mapping[str, str] | None = None) -> None:
        """`beside` may supply partials and documents, and is not itself checked."""
        self.paths = list(sources)
        self.left_out: list[Problem] = []
        self.files: list[PromptFile] = []
        self.prompts: dict[str, Prompt] = {}
        self.documents: dict[str, PromptFile] = {}
        # What stops each file from being used, by path; failed tests are in `outcomes`.
        self.errors: dict[str, list[Problem]] = {}
        self.outcomes: dict[str, list[CheckReport]] = {}
        # Each prompt that breaks no rule, whatever its audience and its tests' results.
        self.compiled: list[Prompt] = []
        self._index: dict[tuple[str, Audience], PromptFile] = {}
        self._unparsed: dict[str, list[Problem]] = {}
        for path, source in {**sources, **(beside or {})}.items():
            self._add(path, source, checked=path in sources)
        for file in sorted(self.files, key=lambda file: len(file.audience.containing())):
            self._check(file)

    @classmethod
    def read(cls, path: Path, *more: Path) -> "Folder":
        """A folder's files; or some files of one folder, with the partials and documents beside them."""
        root = root_of(path)
        files = DiskFiles(root, (found for each in (path, *more) for found in walk(each)))
        folder = cls(files.sources, {} if path.is_dir() else parts_in(root))
        folder.add_unread(files.problems, files.left_out)
        return folder

    def add_unread(self, problems: list[Problem], left_out: list[Problem]) -> None:
        """Record the files that could not be read, and those that were not meant to be."""
        self.left_out = left_out
        for problem in problems:
            self.errors.setdefault(problem.file or "", []).append(problem)
        self.paths = sorted({*self.paths, *self.errors})

    @property
    def problems(self) -> list[Problem]:
        """Everything wrong, failed tests included."""
        groups: list[Iterable[Problem]] = [*self.errors.values()]
        groups += (outcome.failures for outcomes in self.outcomes.values() for outcome in outcomes)
        unique = dict.fromkeys(problem for group in groups for problem in group)
        return sorted(unique, key=lambda problem: (problem.file or "", problem.line or 0))

    def raise_problems(self) -> None:
        if problems := self.problems:
            raise Invalid(f"The prompt files have {counted(len(problems), 'problem')}", problems)

    def _add(self, path: str, source: str, checked: bool) -> None:
        try:
            file = self.parse(source, path)
        except Invalid as error:
            self._unparsed[name_for(path)] = error.problems
            if checked:
                self.errors[path] = error.problems
            return
        first = self._index.setdefault((file.name, file.audience), file)
        if checked and first is file:
            self.files.append(file)
        elif checked:
            message = (
                f"{first.path} is also {file.name} for {file.audience}. Rename one, or change its audience."
            )
            self.errors[path] = [Problem(message, path)]

    def _find(self, audience: Audience, name: str) -> PromptFile | None:
        for each in audience.containing():
            if part := self._index.get((name, each)):
                return part
        if name in self._unparsed:
            raise Invalid(f"{name} is not valid", self._unparsed[name])
        return None

    def _check(self, file: PromptFile) -> None:
        try:
            parts = gather(file, partial(self._find, file.audience))
        except Invalid as error:
            self.errors[file.path] = misreadings(file) + error.problems
            return
        if problems := misreadings(file) + broken_rules(file, parts, file.audience):
            self.errors[file.path] = problems
        elif file.kind == "document":
            self.documents.setdefault(file.name, file)
        elif file.kind == "prompt":
            prompt = Prompt(file, parts)
            self.compiled.append(prompt)
            self.outcomes[file.path] = list(run_tests(prompt))
            self.prompts.setdefault(file.name, prompt)


def parts_in(root: Path) -> dict[str, str]:
    """Read the partials and documents that a file at the top of this folder has beside it."""
    parts = [*root.glob("_*.md"), *root.glob(f"{DOCUMENTS}/*")]
    return DiskFiles(root, (FolderEntry(each, "read") for each in parts)).sources


@cache
def builtins() -> Mapping[str, Prompt]:
    """Return the prompts that every tenant starts with, and the briefing, by name."""
    folder = Folder.read(Path(__file__).with_name("builtin"))
    folder.raise_problems()
    partials = {file.name: Prompt(file, {}) for file in folder.files if file.kind == "partial"}
    return MappingProxyType(dict(sorted((folder.prompts | partials).items())))
