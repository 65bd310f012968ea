import json
import os
import re
import subprocess
import sys

import pytest

from cuecard.web.fetch import Fetcher, FetchFailed
from tests.support.access import World

# For a longer hunt: FUZZ_EXAMPLES=200 FUZZ_SEED=7 pytest tests/api/test_openapi.py
EXAMPLES, SEED = os.environ.get("FUZZ_EXAMPLES", "3"), os.environ.get("FUZZ_SEED", "1")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# It reuses ids from replies, so it could revoke its own token or disable its own user.
HOOKS = """
import schemathesis

schemathesis.serializer.alias("application/zip", "application/octet-stream")

@schemathesis.hook
def before_call(context, case, kwargs):
    for name, value in case.path_parameters.items():
        if str(value).lower().replace("%40", "@") in {own}:
            case.path_parameters[name] = "someone-else"
"""


@pytest.fixture
def document(site):
    return site.rest("GET", "/openapi.json").json()


@pytest.fixture
def offline(monkeypatch):
    """The server neither looks up nor contacts any address. Every fetch asks this method first."""

    async def unknown(_, url):
        raise FetchFailed(f"{url.raw_host.decode()} is unknown")

    monkeypatch.setattr(Fetcher, "addresses", unknown)


def operations(document):
    return [each for methods in document["paths"].values() for each in methods.values()]


def test_every_operation_is_described_and_typed(document):
    assert document["security"] == [{"bearer": []}]
    assert len({each["operationId"] for each in operations(document)}) == len(operations(document))
    for operation in operations(document):
        assert operation["description"] and operation["tags"], operation
        assert "401" in operation["responses"]
        successes = {status: reply for status, reply in operation["responses"].items() if status[0] == "2"}
        assert successes, operation
        for status, reply in successes.items():
            assert status == "204" or all(each["schema"] for each in reply["content"].values()), operation
    for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(document)):
        assert name in document["components"][kind]


def test_the_docs_page_shows_every_operation_and_needs_no_other_site(site, document):
    page = site.rest("GET", "/docs")
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    anchors = set(re.findall(r' id="([^"]+)"', page.text))
    assert anchors >= {each["operationId"] for each in operations(document)}
    for link in re.findall(r'(?:href|src)="([^"]+)"', page.text.replace("&#x2f;", "/")):
        if link.startswith("#"):
            assert link[1:] in anchors
        else:
            assert "//" not in link
            assert site.http.get(page.url.join(link)).status_code == 200


@pytest.mark.postgresql  # the stricter of the two about types and ranges
def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_document(offline, site, tmp_path):
    """It makes up addresses for webhooks, sources and company sign-in, so the server is kept offline."""
    world = World(site)
    # Half of the time a parameter names something real, so that calls get past the 404.
    real = {
        "name": ["review", "guide.txt", "retired", "greeting", "kit"],
        "number": [world.names["proposed"], world.names["approved"]],
        **{name: [world.names[name]] for name in ("email", "team_id", "token_id")},
    }
    lines = [f"dictionaries.{name}.values = {json.dumps(values)}" for name, values in real.items()]
    lines += [f'parameters."path.{name}" = {{dictionary = "{name}", probability = 0.5}}' for name in real]
    (tmp_path / "schemathesis.toml").write_text("\n".join(['hooks = "hooks"', *lines]))
    own = [token["id"] for token in site.rest("GET", "/tokens", world.tokens["admin"]).json()["items"]]
    (tmp_path / "hooks.py").write_text(HOOKS.format(own=[*own, "admin@example.com"]))

    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {world.tokens['admin']}", "--checks", CHECKS),
            *("--phases", "fuzzing", "--max-examples", EXAMPLES, "--seed", SEED, "--no-shrink"),
            *("--generation-database", "none", "--suppress-health-check", "all", "--max-redirects", "0"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"\d+ generated, \d+ passed", run.stdout), run.stdout
    assert site.rest("GET", "/people", world.tokens["admin"]).is_success, "the run lost its own access"
