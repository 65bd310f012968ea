"""Deployments on real PostgreSQL. Docker and kubectl have stand-ins, so the test runs their servers."""

import json
import os
import shlex
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
import yaml
from starlette.testclient import TestClient

from cuecard.app import Cuecard
from cuecard.operations import archive
from cuecard.settings import Settings
from tests.manual import compose
from tests.manual.pages import ROOT, examples, filled
from tests.manual.servers import prompt_text, served
from tests.support.postgres import Postgres
from tests.support.programs import free_port, need

ON_POSTGRES, CREATE_DATABASE = examples("operating.md#postgresql")
COMPOSE, COMPOSE_HTTPS, KUBERNETES = examples("operating.md#containers")
PASSWORD, YOU = "the-role-s-password", "you@example.com"


@pytest.fixture(scope="module")
def cluster():
    """One where the role `cuecard` is yet to be made, and will need its password."""
    with closing(Postgres(superuser="postgres")) as postgres:
        rules = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (postgres.folder / "data/pg_hba.conf").write_text(rules)
        postgres.sql("SELECT pg_reload_conf()")
        yield postgres


@pytest.fixture
def on_postgres(cluster):
    """Fills in an example's database URL, for an empty database made as the page says."""
    need("openssl")
    cluster.sql("DROP DATABASE IF EXISTS cuecard WITH (FORCE)")
    cluster.sql("DROP ROLE IF EXISTS cuecard")
    for statement in filled(CREATE_DATABASE, {"'PASSWORD'": f"'{PASSWORD}'"}).splitlines():
        cluster.sql(statement)
    return lambda example: filled(
        example, {"PASSWORD@db.example.com": f"{PASSWORD}@127.0.0.1:{cluster.port}"}
    )


@contextmanager
def container(variables):
    """A client of a server with this environment. Requests go straight to it, whatever its URL."""
    with patch.dict(os.environ, variables):
        url = Settings().public_url
        with TestClient(Cuecard(), base_url=url) as http:
            yield http


def issuer(http):
    return http.get("/.well-known/oauth-authorization-server").json()["issuer"]


def people_in(backup):
    with backup.open("rb") as file:
        return [row["email"] for (table, row), _ in archive.read(file)[1] if table == "users"]


def test_postgresql(shell, on_postgres, home):
    with served(shell, on_postgres(ON_POSTGRES)) as http:
        assert http.get("/.well-known/jwks.json").json()["keys"]
    assert not (home / "cuecard.db").exists()


def test_compose_and_backing_up(shell, cluster, cuecard):
    [back_up] = examples("backups.md#back-up")
    need("openssl")
    database = {"postgresql://cuecard@postgres/cuecard": cluster.url(cluster.create())}
    shell.write({"docker-compose.yml": filled((ROOT / "docker-compose.yml").read_text(), database)})
    shell.stand_in("docker", f'python {shlex.quote(compose.__file__)} "$@"')

    shell.run(COMPOSE)
    first = json.loads(shell.read("containers.json"))
    assert first.keys() == {"cuecard", "postgres"}
    assert first["cuecard"]["PGPASSWORD"] == first["postgres"]["POSTGRES_PASSWORD"]
    with container(first["cuecard"]) as http:
        assert "you" in prompt_text(http, cuecard("token", "create", YOU).stdout.strip())

    shell.run("echo CUECARD_RATE_LIMIT=77 >> .env")
    shell.run(COMPOSE_HTTPS)
    second = json.loads(shell.read("containers.json"))
    with container(second["cuecard-2"]) as http:
        assert issuer(http) == second["caddy"]["CUECARD_PUBLIC_URL"] == "https://prompts.example.com"
        assert Settings().trusted_proxies == ("172.16.0.0/12", "192.168.0.0/16")
        assert Settings().rate_limit == 77

    shell.env |= second["cuecard"]
    shell.run(back_up)
    [dated] = shell.folder.glob("cuecard-????-??-??.jsonl.gz")
    assert people_in(dated) == people_in(shell.folder / "cuecard.jsonl.gz") == [YOU]
    assert dated.stat().st_mode & 0o777 == 0o600


def test_kubernetes(shell, on_postgres):
    create, apply = shell.calls("kubectl", on_postgres(KUBERNETES))
    assert (create[:3], apply[:2]) == (["create", "secret", "generic"], ["apply", "--filename"])
    objects = {each["kind"]: each for each in yaml.safe_load_all((ROOT / apply[2]).read_text())}
    sources = {
        ("configMapRef", objects["ConfigMap"]["metadata"]["name"]): objects["ConfigMap"]["data"],
        ("secretRef", create[3]): dict(
            each.removeprefix("--from-literal=").split("=", 1) for each in create[4:]
        ),
    }
    [pod] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    variables = {}
    for source in pod["envFrom"]:
        [(kind, reference)] = source.items()
        variables |= sources[kind, reference["name"]]
    with container(variables) as http:
        assert http.app.services.database.engine.name == "postgresql"
        assert issuer(http) == "https://" + objects["Ingress"]["spec"]["rules"][0]["host"]
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert http.get(pod[probe]["httpGet"]["path"]).is_success


def test_moving_to_postgresql(shell, settings, on_postgres, cuecard):
    [restore] = examples("backups.md#restore-or-move-to-another-database")
    port = free_port()
    cuecard("user", "add", YOU, "--name", "Your Name")
    same_url = {"CUECARD_PUBLIC_URL": f"http://127.0.0.1:{port}"}
    token = cuecard("token", "create", YOU, env=same_url).stdout.strip()
    cuecard("backup", shell.folder / "cuecard.jsonl.gz")
    old_home = settings.home.rename(shell.folder / "old")
    planned_move = {"/path/to/old/home": old_home, "cuecard restore": "cuecard restore --keep-sign-ins"}
    with served(shell, filled(on_postgres(restore), planned_move), port) as http:
        assert "Your Name" in prompt_text(http, token)
    assert not (settings.home / "cuecard.db").exists()
