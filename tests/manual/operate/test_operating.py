"""Removing data, and watching a server."""

import json
from dataclasses import replace
from importlib.metadata import metadata

import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.client.stub import Stub
from tests.client.stub import serving as listening
from tests.manual.pages import examples, filled
from tests.manual.servers import prompt_text, served
from tests.support.site import bearer, eventually, serving

SAM = "sam@example.com"


def refused(site, token):
    return site.rpc("prompts/list", token=token).status_code == 401


def test_exporting_and_deleting_a_tenant(shell, site, cuecard, tmp_path):
    [commands] = examples("backups.md#export-or-delete-a-tenant")
    sam, neighbour = site.person(SAM, "acme"), site.person("ada@example.com")
    assert not refused(site, sam)
    shell.run(commands, stdin="acme\n")
    eventually(lambda: refused(site, sam))
    assert not refused(site, neighbour)

    new_install = {"CUECARD_HOME": str(tmp_path / "new")}
    cuecard("restore", shell.folder / "acme.jsonl.gz", env=new_install)
    people = json.loads(cuecard("user", "list", "--tenant", "acme", "--json", env=new_install).stdout)
    assert [person["email"] for person in people] == [SAM]


def test_erasing_a_person(shell, site):
    [erase] = examples("backups.md#erase-a-person")
    admin, sam = site.person("ada@example.com", "acme"), site.person(SAM, "acme", role="editor")
    site.push(sam, {"standup.md": "What is done?"})
    shell.run(erase, stdin="y\n")
    eventually(lambda: refused(site, sam))
    [version] = site.rest("GET", "/prompts/standup/versions", admin).json()["items"]
    assert version["author"] == "erased@erased.invalid"
    assert SAM not in site.rest("GET", "/audit", admin).text


def test_the_log_line_and_its_trace(shell, settings, cuecard):
    [shown] = examples("monitoring.md#logs")
    [traces] = examples("monitoring.md#traces")
    install, serve = traces.splitlines()
    [(verb, package)] = shell.calls("pip", install)
    assert verb == "install" and package in [
        f".[{extra}]" for extra in metadata("cuecard").get_all("Provides-Extra")
    ]

    cuecard("tenant", "add", "acme")
    cuecard("user", "add", SAM, "--tenant", "acme")
    with listening(Stub()) as collector:
        collector.reply(b"")
        collector.reply(b"")
        with served(shell, filled(serve, {"http://127.0.0.1:4318": collector.url})) as http:
            prompt_text(http, cuecard("token", "create", SAM, "--tenant", "acme").stdout.strip())
            line = json.loads(http.job.shows(r'(\{.*"prompts/get".*\})\n')[1])

    varying = dict.fromkeys(["request", "ms", "user", "timestamp"])
    assert list(line) == list(json.loads(shown)) and line | varying == json.loads(shown) | varying
    assert {request.path for request in collector.received} == {"/v1/traces"}
    exports = [ExportTraceServiceRequest.FromString(request.body) for request in collector.received]
    assert line["request"] in str(exports)


def test_metrics(shell, settings):
    [config] = examples("monitoring.md#metrics")
    shell.write({"token": "a token for Prometheus"})
    settings = replace(settings, metrics_token=shell.read("token"))
    with serving(settings) as one, serving(settings) as two:
        ours = {
            "10.0.0.11:8000": one.url.removeprefix("http://"),
            "10.0.0.12:8000": two.url.removeprefix("http://"),
            "/etc/prometheus/cuecard-token": shell.folder / "token",
        }
        [job] = yaml.safe_load(filled(config, ours))["scrape_configs"]
        headers = bearer(shell.read(job["authorization"]["credentials_file"]))
        first, second = job["static_configs"][0]["targets"]
        for target in (first, second):
            scraped = one.http.get(f"http://{target}{job.get('metrics_path', '/metrics')}", headers=headers)
            assert "cuecard_database_reachable 1" in scraped.text
