"""A library at its limit of 10,000 items, in which every prompt includes one partial."""

from statistics import median

from benchmarks import prompt
from benchmarks.install import new_install
from benchmarks.load import ROUNDS
from benchmarks.results import Results
from benchmarks.workload import push, rest, rpc, with_header
from cuecard import limits

PROMPTS = limits.PROMPTS_PER_TENANT - 1


def largest() -> Results:
    files = {f"{prompt.name(n)}.md": with_header(n, prompt.company_template(n)) for n in range(PROMPTS)}
    with new_install() as install:
        admin = install.add_tenant("default", files | {"_style.md": "Be brief."})
        asked = {"name": "search_prompts", "arguments": {"query": "review billing code for security"}}
        search = rpc(admin, "tools/call", asked, "Review billing code")
        with install.serve() as server:
            server.ask(search)
            searches, impacts, releases = [], [], []
            for number, (path, source) in zip(range(9), files.items(), strict=False):
                server.ask(push(admin, {path: source.replace("title: ", f"title: Edit {number} of ")}))
                searches.append(server.cpu_ms(server.ask, search))
            for number in range(ROUNDS - 1):
                text = f"Be brief, {number}."
                impact = rest(
                    admin, "POST", "/prompts/_style/impact", prompt.name(PROMPTS - 1), {"source": text}
                )
                impacts.append(server.cpu_ms(server.ask, impact))
                releases.append(server.cpu_ms(server.ask, push(admin, {"_style.md": text})))
    search, impact, release = map(median, (searches, impacts, releases))
    results = Results([["Among 10,000", "Server's CPU, ms"]])
    results.add("The first search after a publish", search)
    results.add("`impact` of the partial", impact)
    results.add("Releasing the partial", release)
    results.at_most("CPU of the first search after a publish, among 10,000", search, 5, " ms")
    results.at_most("`impact` of a partial that 10,000 use, against releasing it", impact / release, 1, "×")
    return results
