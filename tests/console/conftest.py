import shutil
from contextlib import ExitStack

import pytest

from cuecard.settings import Settings
from tests.console import acme
from tests.support.browser import chromium, tab
from tests.support.site import serving


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def shared_site(migrated_sqlite, tmp_path_factory):
    """One server for a whole module."""
    settings = Settings(home=tmp_path_factory.mktemp("console"))
    shutil.copy(migrated_sqlite, settings.home_file("cuecard.db"))
    with serving(settings) as site:
        yield site


@pytest.fixture
def page(site, browser):
    """A tab in which the sample company's admin is signed in."""
    with tab(browser) as opened:
        acme.enter(opened, site, acme.ADMIN)
        yield opened


@pytest.fixture
def visit(site):
    """Gives a client that is signed in as someone, who is added if fields are given."""
    with ExitStack() as stack:

        def client(email, **fields):
            if fields:
                site.person(email, **fields)
            return stack.enter_context(acme.visitor(site, email))

        yield client
