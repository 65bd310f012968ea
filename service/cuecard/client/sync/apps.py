"""The AI apps that read skills from disk: how to find each, and what it reads."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cuecard.errors import Invalid

Kind = Literal["skill", "prompt"]


@dataclass(frozen=True)
class App:
    key: str
    title: str
    programs: tuple[str, ...]
    default_home: str
    variable: tuple[str, str] | None = None  # what moves its home, and the home's path below that
    lists_prompts: bool = True  # whether it has a dependable menu of MCP prompts
    briefed_by_hook: bool = False  # whether its hook is known to run, with no approval of its own

    def home(self) -> Path:
        """Return the folder of the app's own settings."""
        if self.variable and (moved := os.environ.get(self.variable[0])):
            return Path(moved, self.variable[1]).expanduser().absolute()
        return Path.home() / self.default_home

    def is_installed(self) -> bool:
        return self.home().is_dir() or any(map(shutil.which, self.programs))

    def skills_folder(self, home: Path) -> Path:
        if self is CLAUDE_CODE:
            return home / "skills"
        return (home.parent if self is GEMINI else Path.home()) / ".agents/skills"

    def folders_read(self, home: Path) -> set[Path]:
        folders = [self.skills_folder(home), home / "skills"]
        if self is CURSOR:
            folders.append(Path.home() / ".codex/skills")
        return {folder.resolve() for folder in folders}


CLAUDE_CODE = App(
    "claude-code", "Claude Code", ("claude",), ".claude", ("CLAUDE_CONFIG_DIR", ""), briefed_by_hook=True
)
CODEX = App("codex", "Codex", ("codex",), ".codex", ("CODEX_HOME", ""), lists_prompts=False)
# It builds its menu before a slow server has listed its prompts, which then appear only after `/mcp reload`.
GEMINI = App(
    "gemini",
    "Gemini CLI",
    ("gemini",),
    ".gemini",
    ("GEMINI_CLI_HOME", ".gemini"),
    lists_prompts=False,
    briefed_by_hook=True,
)
# VS Code's Copilot sessions read Copilot CLI's servers, hooks and skills.
COPILOT = App(
    "copilot",
    "Copilot CLI and VS Code",
    ("copilot", "code", "code-insiders"),
    ".copilot",
    ("COPILOT_HOME", ""),
    lists_prompts=False,
)
CURSOR = App("cursor", "Cursor", ("cursor", "cursor-agent"), ".cursor")
OPENCODE = App("opencode", "OpenCode", ("opencode",), ".config/opencode", ("XDG_CONFIG_HOME", "opencode"))

APPS = {app.key: app for app in (CLAUDE_CODE, CODEX, GEMINI, COPILOT, CURSOR, OPENCODE)}
CHOICES = "claude-code, codex, copilot, cursor, gemini, opencode or vscode"
_OTHER_NAMES = {"claude": CLAUDE_CODE, "vscode": COPILOT, "vs-code": COPILOT}


def app_named(name: str) -> App:
    key = "-".join(name.lower().replace("_", " ").split()).removesuffix("-cli")
    if app := APPS.get(key) or _OTHER_NAMES.get(key):
        return app
    raise Invalid(f"{name!r} is not an app that Cuecard can set up. Choose {CHOICES}")


def homes_of(names: tuple[str, ...]) -> dict[str, str]:
    """Return {app's key: its home} for the named apps or, with no names, for those installed."""
    apps = [*map(app_named, names)] or [app for app in APPS.values() if _is_found(app)]
    if not apps:
        raise Invalid(f"No AI app was found on this computer. Name one with --client: {CHOICES}")
    return {app.key: str(app.home()) for app in apps}


def _is_found(app: App) -> bool:
    # On macOS, VS Code puts no program on the PATH until it is asked to.
    return app.is_installed() or (app is COPILOT and (Path.home() / ".vscode").is_dir())


@dataclass
class TargetFolder:
    """A folder of skills to keep in step."""

    path: Path
    kinds: set[Kind] = field(default_factory=set)
    # An app that reads two folders hides, or refuses, a name that is in both.
    read_with: set[Path] = field(default_factory=set)


def targets_of(homes: Mapping[str, str]) -> list[TargetFolder]:
    """Return the folders to write for these apps. Folders that are links to one another count once."""
    targets: dict[Path, TargetFolder] = {}
    for key, spelled in homes.items():
        app, home = APPS[key], Path(spelled)
        places: dict[Kind, Path] = {"skill": app.skills_folder(home)}
        if not app.lists_prompts:
            # In its own folder, so that an app with a menu does not show each prompt twice.
            places["prompt"] = home / "skills"
        for kind, place in places.items():
            target = targets.setdefault(place.resolve(), TargetFolder(place.resolve()))
            target.kinds.add(kind)
            target.read_with |= app.folders_read(home) - {target.path}
    return list(targets.values())
