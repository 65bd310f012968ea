"""The time of a command, from the shell's side."""

import json
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import prompt
from benchmarks.company import SHARED, SKILLS, new_company
from benchmarks.install import DATABASES, new_install, roster
from benchmarks.load import WrongReply, timed
from benchmarks.results import Results
from benchmarks.workload import files

TEXT = "Review this change the way our team does, and list what you find.\n" * 15


def everyday() -> Results:
    """What a person in the company runs. Each round times `--help` too, so that noise falls on both."""
    with new_company(private=True) as company, company.install.serve(), _folder({}) as home:
        env = {
            "HOME": str(home),
            "CUECARD_HOME": str(home / ".cuecard"),
            "CUECARD_URL": company.install.url,
            "CUECARD_TOKEN": company.people[2].token,
        }
        works = {
            "--help": (["--help"], "push"),
            "get": (["get", prompt.name(7), "language=Go"], "my GO change"),
            "list": (["list"], prompt.name(SHARED - 1)),
            "sync": (["sync", "--client", "claude-code"], ""),
        }
        rounds = [[_run(*line, env=env, expected=text) for line, text in works.values()] for _ in range(8)]
        if len(list(home.glob(".claude/skills/skill-*/SKILL.md"))) != SKILLS:
            raise WrongReply("cuecard sync did not write every skill")
    times = dict(zip(works, map(median, zip(*rounds[1:], strict=True)), strict=True))
    results = Results([["Command", "ms"]])
    for name, seconds in times.items():
        results.add(f"`{name}`", seconds * 1000)
    results.at_most("`cuecard --help`", times["--help"] * 1000, 200, " ms")
    for name, label in {
        "get": "`cuecard get`",
        "list": "`cuecard list`",
        "sync": "An idle `cuecard sync`",
    }.items():
        results.at_most(f"{label}, against `--help`", times[name] / times["--help"], 4, "×")
    return results


def bulk() -> Results:
    results = Results([["Command", "Seconds"]])

    def noted(label: str, seconds: float) -> float:
        results.add(label, seconds)
        return seconds

    results.at_most("`cuecard check` of 1,000 files", noted("`check`, 1,000 files", _check(1_000)), 2, " s")
    importing = max(
        noted(f"`import`, 2,000 from {kind}", _import(make(2_000), 2_000))
        for kind, make in {"Claude commands": _claude, "a spreadsheet": _sheet, "Langfuse": _langfuse}.items()
    )
    pushing, adding = [], []
    for database in DATABASES:
        with new_install(database) as install, install.serve():
            env = install.env | {"CUECARD_TOKEN": install.add_tenant("default").token}
            with _folder(files(2_000)) as folder:
                pushing.append(noted(f"`push`, 2,000 prompts, {database}", _run("push", folder, env=env)))
            _run("get", prompt.name(1_999), "language=Go", env=env, expected="my Go change")
            with _folder({"people.csv": roster(10_000).decode()}) as folder:
                seconds = _run("user", "import", folder / "people.csv", env=install.env, expected="10,000")
                adding.append(noted(f"`user import`, 10,000 people, {database}", seconds))
    results.at_most("`import` and `push` of 2,000 prompts", importing + max(pushing), 10, " s")
    results.at_most("`user import` of 10,000 people", max(adding), 5, " s")
    return results


def unchanged_push() -> Results:
    """CPU time of the command and the server together. PostgreSQL's own would be missing, so it is SQLite."""
    results = Results([["A push of 10,000 files", "CPU seconds", "Share of the first, %"]])
    with new_install() as install, install.serve() as server, _folder(files(10_000)) as folder:
        env = install.env | {"CUECARD_TOKEN": install.add_tenant("pushing").token}

        def used() -> float:
            children = resource.getrusage(resource.RUSAGE_CHILDREN)
            return children.ru_utime + children.ru_stime + server.cpu_seconds()

        def push(expected: str) -> float:
            before = used()
            _run("push", folder, env=env, expected=expected)
            return used() - before

        _run("library", env=env)  # so that the first push does not pay for the server's first request
        first = push("10,000 changes")
        again = median(push("0 changes, 10000 unchanged") for _ in range(3))
        (folder / f"{prompt.name(0)}.md").write_text("Edited")
        edited = push("1 change, 9999 unchanged")
    for label, seconds in (("The first", first), ("Unchanged", again), ("With one file edited", edited)):
        results.add(label, seconds, 100 * seconds / first)
    results.at_most("An unchanged push of 10,000 files, against the first", 100 * again / first, 10, "%")
    return results


def _run(*arguments: object, env: dict[str, str] | None = None, expected: str = "") -> float:
    def run() -> None:
        command = [Path(sys.executable).with_name("cuecard"), *map(str, arguments)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode or expected not in done.stdout + done.stderr:
            raise WrongReply(f"cuecard {arguments[0]}: {(done.stdout + done.stderr)[-1000:]}")

    return timed(run) / 1000


@contextmanager
def _folder(texts: dict[str, str]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        yield Path(folder)


def _check(size: int) -> float:
    with _folder(files(size)) as folder:
        return _run("check", folder)


def _import(texts: dict[str, str], size: int) -> float:
    with _folder(texts) as source, _folder({}) as out:
        seconds = _run("import", source, "--out", out)
        if len(list(out.iterdir())) != size:
            raise WrongReply(f"cuecard import did not write {size:,} files")
    return seconds


def _claude(size: int) -> dict[str, str]:
    source = "---\ndescription: Review {}\nargument-hint: [file]\n---\n{}$ARGUMENTS\n"
    return {f"commands/review-{number}.md": source.format(number, TEXT) for number in range(size)}


def _sheet(size: int) -> dict[str, str]:
    rows = (f'Review {number},"{TEXT}${{Language:Go}}"' for number in range(size))
    return {"prompts.csv": "\n".join(["act,prompt", *rows])}


def _langfuse(size: int) -> dict[str, str]:
    prompts = [{"name": f"review/{number}", "prompt": TEXT + "{{code}}"} for number in range(size)]
    return {"export.json": json.dumps(prompts, indent=2)}
