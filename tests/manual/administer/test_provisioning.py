"""Provisioning."""

from tests.manual.pages import examples
from tests.support.site import bearer


def test_making_a_token(shell, site):
    [steps] = examples("provisioning.md")
    said = shell.run(steps).splitlines()
    [token] = [line for line in said if line.startswith("cuecard_scim_")]
    [url] = [line.removeprefix("url\t") for line in said if line.startswith("url\t")]
    assert site.http.get(f"{url}/Users", headers=bearer(token)).json()["totalResults"] == 0
