"""The time of one warm request to each interface, in a usual tenant and at the limit, on both databases."""

from collections import defaultdict
from statistics import median

from benchmarks import prompt
from benchmarks.install import DATABASES, Install, new_install
from benchmarks.load import Server, timed
from benchmarks.results import Results
from benchmarks.workload import Person, Request, files, gets, lists, push, rest, rpc, source
from tests.oauth import flow

SIZES, REPEATS = (1_000, 10_000), 5
NAME = prompt.name(7)
# Each path, and text that its reply must hold.
REST = {
    "/me": "admin@example.com",
    "/prompts": NAME,
    "/prompts?q=billing": NAME,
    f"/prompts/{NAME}": NAME,
    f"/prompts/{NAME}/versions": "admin@example.com",
    "/pull": NAME,
    "/people": "p0@example.com",
    "/teams": "Team 0",
    "/audit": "sign_in",
}
PAGES = {
    "/": NAME,
    "/?q=billing": NAME,
    f"/library/{NAME}": prompt.description(7),
    f"/library/{NAME}/history": "admin@example.com",
    f"/editor?name={NAME}": prompt.description(7),
    "/review": "Review",
    "/insights": "Insights",
    "/insights/attention": "review-0",
    "/insights/unused": "review-0",
    "/audit": "ada@",
    "/people": "p0@example.com",
    "/people?q=p99@": "p99@example.com",
    "/people/person?person=p0@example.com": "Person 0",
    "/teams": "Team 0",
    "/settings": "Settings",
    "/connect": "/mcp",
    "/account": "Ada",
}


def interfaces() -> Results:
    times = defaultdict(dict)
    for database in DATABASES:
        with new_install(database) as install:
            admins = {size: _tenant(install, size) for size in SIZES}
            with install.serve() as server:
                for size, admin in admins.items():
                    for label, each in _measure(install, server, admin, size).items():
                        times[label][database, size] = median(each)
    columns = [(database, size) for database in DATABASES for size in SIZES]
    results = Results([["Median, ms", *(f"{database} {size:,}" for database, size in columns)]])
    for label, row in times.items():
        results.add(label, *(row[column] for column in columns))

    def slowest(*labels: str) -> float:
        return max(times[label][database, SIZES[-1]] for label in labels for database in DATABASES)

    results.at_most("Completion among 10,000", slowest("completion/complete, documents"), 5, " ms")
    results.at_most("`search_prompts` among 10,000", slowest("tools/call search_prompts"), 5, " ms")
    pages = slowest(*(f"Console {path}" for path in PAGES))
    results.at_most("The slowest console page with 10,000 prompts and users", pages, 100, " ms")
    return results


def _tenant(install: Install, size: int) -> Person:
    """As many people as prompts. Documents count towards a tenant's limit, so they have a twin tenant."""
    admin = install.add_tenant(f"t{size}", files(size))
    install.add_people(admin.tenant, size)
    flow.add_person(install, tenant=admin.tenant, email=f"ada@{size}.example", role="admin")
    install.add_tenant(f"d{size}", {f"documents/{prompt.name(n)}.md": "A guide" for n in range(size)})
    return admin


def _measure(install: Install, server: Server, admin: Person, size: int) -> dict[str, list[float]]:
    def complete(person: Person, ref: dict, argument: str, typed: str, expected: str) -> Request:
        params = {"ref": ref, "argument": {"name": argument, "value": typed}}
        return rpc(person, "completion/complete", params, expected)

    (keeper,) = install.add_people(f"d{size}", 1)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    search = {"name": "search_prompts", "arguments": {"query": "review billing code for security"}}
    requests = {
        "initialize": rpc(admin, "initialize", hello, "Cuecard"),
        "server/discover": rpc(admin, "server/discover", {}, "Cuecard", "2026-07-28"),
        "prompts/get": gets([admin], size)[0],
        "prompts/list, first page": lists([admin], 8)[0],
        "completion/complete, suggestions": complete(
            admin, {"type": "ref/prompt", "name": NAME}, "language", "p", "Python"
        ),
        "completion/complete, documents": complete(
            keeper, {"type": "ref/resource", "uri": "docs://{doc_id}"}, "doc_id", "Rev", NAME
        ),
        "tools/list": rpc(admin, "tools/list", {}, "search_prompts"),
        "tools/call search_prompts": rpc(admin, "tools/call", search, "Review billing code"),
        "resources/list, first page": rpc(keeper, "resources/list", {}, f"docs://{NAME}.md"),
        "resources/templates/list": rpc(keeper, "resources/templates/list", {}, "docs://{doc_id}"),
        "resources/read": rpc(keeper, "resources/read", {"uri": f"docs://{NAME}.md"}, "A guide"),
        **{f"REST {path}": rest(admin, "GET", path, expected) for path, expected in REST.items()},
        "REST render": rest(
            admin, "POST", f"/prompts/{NAME}/render", "my Go change", {"arguments": {"language": "Go"}}
        ),
    }
    with flow.Person(install) as browser:
        app, resource = flow.App(install, browser), f"{install.url}/t/{admin.tenant}/mcp"
        browser.sign_in(app.url(resource=resource), f"ada@{size}.example")
        cookie = {"cookie": "; ".join(f"{name}={value}" for name, value in browser.cookies.items())}
        requests |= {f"Console {path}": Request("GET", path, text, cookie) for path, text in PAGES.items()}
        times = {label: server.timings([request] * (REPEATS + 1))[1:] for label, request in requests.items()}
        times |= _tokens(app, [app.code(resource=resource) for _ in range(REPEATS)])
    edits = [push(admin, {f"{NAME}.md": f"{source(7)}Edit {number}."}) for number in range(REPEATS)]
    both = server.timings(each for edit in edits for each in (edit, requests["prompts/list, first page"]))
    return times | {"Publish one prompt": both[::2], "The next prompts/list": both[1::2]}


def _tokens(app: flow.App, codes: list[str]) -> dict[str, list[float]]:
    issued = []
    exchanges = [
        timed(lambda code: issued.append(app.exchange(code).raise_for_status().json()), c) for c in codes
    ]
    refreshes = [timed(lambda tokens: app.refresh(tokens).raise_for_status(), each) for each in issued]
    return {"OAuth code exchange": exchanges, "OAuth refresh": refreshes}
