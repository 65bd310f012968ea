"""Skills: the rate beside the SDK's own Skills server, and memory with a very large library."""

import hashlib
import json
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.install import Install, new_install
from benchmarks.load import ROUNDS, SECONDS, started
from benchmarks.results import Results
from benchmarks.workload import Person, rpc
from cuecard.limits import KIB, MIB
from tests.support.programs import free_port
from tests.support.site import MODERN

SKILLS, PEOPLE = 100, 500
FILES = ("SKILL.md", "references/api.md", "references/forms.md", "scripts/run.py", "assets/template.txt")
LARGE_SKILLS, LARGE_FILES = 64, (8 * MIB, 4 * MIB, *[256 * KIB] * 15, 255 * KIB)


def _write_skill(root: Path, name: str, files: dict[str, bytes]) -> None:
    head = f"---\nname: {name}\ndescription: Does task {name}. Use it when someone asks for that.\n---\n"
    for path, content in (files | {"SKILL.md": head.encode() + files.get("SKILL.md", b"")}).items():
        (root / name / path).parent.mkdir(parents=True, exist_ok=True)
        (root / name / path).write_bytes(content)


def _push(install: Install, admin: Person, folder: Path) -> None:
    command = [sys.executable, "-m", "cuecard", "push", str(folder)]
    subprocess.run(command, env=install.env | {"CUECARD_TOKEN": admin.token}, check=True, capture_output=True)


def _write_skills(install: Install, count: int) -> tuple[Path, list[str]]:
    folder, names = install.settings.home_file("skills"), [f"skill-{n:03}" for n in range(count)]
    for name in names:
        _write_skill(folder, name, {path: f"A line of {name}/{path}.\n".encode() * 60 for path in FILES})
    return folder, names


def push_skills(install: Install, admin: Person, count: int) -> None:
    _push(install, admin, _write_skills(install, count)[0])


def rates() -> Results:
    rounds = defaultdict(list)
    with new_install() as install:
        admin, people = install.add_tenant("default"), install.add_people("default", PEOPLE)
        folder, names = _write_skills(install, SKILLS)
        paths = [f"{name}/{path}" for name in names for path in FILES]
        last = "sha256:" + hashlib.sha256((folder / paths[-1]).read_bytes()).hexdigest()
        works = {
            "skills/list": [rpc(person, "skills/list", {}, last, MODERN) for person in people],
            "resources/read": [
                rpc(person, "resources/read", {"uri": f"skill://{path}"}, f"A line of {path}.", MODERN, id)
                for id, (person, path) in enumerate(zip(people, paths, strict=True), 1)
            ],
        }
        facts, port = install.settings.home_file("facts.json"), free_port()
        facts.write_text(json.dumps(install.peer_facts("default") | {"skills": str(folder)}))
        command = [sys.executable, "-m", "benchmarks.peers", "skills", str(port), str(facts)]
        with install.serve() as ours, started(command, port, facts.with_name("peer.log")) as theirs:
            _push(install, admin, folder)
            for server in (ours, theirs):
                server.ask(works["skills/list"][0])
                server.timings(works["resources/read"])
            for _ in range(ROUNDS):
                for work, requests in works.items():
                    rounds[work].append([server.wrk(requests, SECONDS) for server in (ours, theirs)])
    results = Results([["Requests a second", "Cuecard", "SDK Skills server", "CPU a request, µs"]])
    for work, times in [("skills/list", 50), ("resources/read", 2)]:
        sides = list(zip(*rounds[work], strict=True))
        rate = [median(each.rate for each in side) for side in sides]
        results.add(work, *rate, " / ".join(f"{median(each.cpu_us for each in side):,.0f}" for side in sides))
        results.at_least(f"Rate of {work}, against the SDK's Skills server", rate[0] / rate[1], times, "×")
    return results


def memory() -> Results:
    """Pushes 1 GiB that does not compress, then reads every file of it over MCP."""
    results, chance = Results([["With 1 GiB of skills", "Server's peak, MB"]]), random.Random(0)
    with new_install() as install, install.serve() as server:
        admin, folder = install.add_tenant("default"), install.settings.home_file("skills")
        names = [f"skill-{n:03}" for n in range(LARGE_SKILLS)]
        for name in names:
            _write_skill(
                folder, name, {f"{n}.bin": chance.randbytes(size) for n, size in enumerate(LARGE_FILES)}
            )
        results.add("At the start", server.megabytes("VmHWM"))
        _push(install, admin, folder)
        results.add("After one push of it all", server.megabytes("VmHWM"))
        server.ask(rpc(admin, "skills/list", {}, names[-1]))
        uris = (f"skill://{name}/{n}.bin" for name in names for n in range(len(LARGE_FILES)))
        server.timings(rpc(admin, "resources/read", {"uri": uri}, '"blob"') for uri in uris)
        results.add("After reading every file", peak := server.megabytes("VmHWM"))
    results.at_most("Peak memory with 1 GiB of skills", peak, 400, " MB")
    return results
