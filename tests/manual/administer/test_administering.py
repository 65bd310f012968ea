"""Administering from anywhere, service accounts, and hosting many tenants."""

import json

import yaml

from tests.manual.pages import ROOT, examples, filled
from tests.oauth.flow import add_person


def at_a_laptop(shell, site, token):
    shell.use(site, token)
    shell.env["CUECARD_HOME"] = str(shell.folder / "laptop")


def test_from_anywhere(shell, site):
    [steps] = examples("from-anywhere.md")
    add_person(site, "ada@example.com")
    at_a_laptop(shell, site, site.token("ada@example.com"))
    link, _, sam, token = shell.run(steps).splitlines()
    assert site.http.get(link).is_success and "Support" in sam and token.endswith("live")


def test_service_accounts_run_the_example_workflow(shell, site):
    [steps] = examples("service-accounts.md")
    add_person(site, "ada@example.com")
    at_a_laptop(shell, site, ada := site.token("ada@example.com"))
    secrets = dict(zip(("CUECARD_TOKEN", "CUECARD_DRY_RUN_TOKEN"), shell.run(steps).split(), strict=True))
    shell.write({"prompts/review.md": "Review it"})
    jobs = yaml.safe_load((ROOT / "examples/ci/publish-prompts.yml").read_text())["jobs"]
    for job, served in (("plan", None), ("publish", "Review it")):
        push = jobs[job]["steps"][-1]
        shell.env["CUECARD_TOKEN"] = secrets[push["env"]["CUECARD_TOKEN"].split()[1].removeprefix("secrets.")]
        assert "review" in shell.run(f"GITHUB_SHA=abc123\n{push['run']}")
        assert site.text("review", ada) == served


def test_hosting_many_tenants(shell, site):
    make, create, commands = examples("tenants.md")
    at_a_laptop(shell, site, shell.run(f"{make}\necho $CUECARD_TOKEN").strip())
    created = json.loads(shell.run(filled(create, {"http://127.0.0.1:8000": site.url})))
    assert site.http.get(created["invitation"]["url"]).is_success
    said = shell.run(commands)
    assert "/t/globex/mcp\tsuspended" in said and "tenant.resume\tglobex" in said
