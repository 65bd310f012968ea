"""Tenants that look alike use every interface at random. None sees or changes what is another's.

ISOLATION_RUNS=20 pytest tests/isolation runs it for longer.
"""

import itertools
import os
import re

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.isolation.neighbours import Neighbours
from tests.support.everywhere import every_request
from tests.support.marked import ROLES
from tests.support.site import ERAS

RUNS = int(os.environ.get("ISOLATION_RUNS", 2))
TENANT = st.integers(0, 2)
CHOICES = st.fixed_dictionaries(
    {
        "name": st.sampled_from(
            ["review", "notes", "open", "greeting", "guide.md", "_style", "only-zz", "kit"]
        ),
        "new_name": st.sampled_from(["review", "notes", "other"]),
        "audience": st.sampled_from(["members", "me", "team:Support", "user:member@example.com", "public"]),
        "colleague": st.sampled_from([f"{role}@example.com" for role in ROLES]),
        "version": st.integers(1, 3),
        "number": st.integers(1, 3),
        "propose": st.booleans(),
        "strict": st.booleans(),
    }
)
COMMANDS = [
    "user list",
    "token list",
    "token create ci",
    "user set {guest} --name {mark} --team Support",
    "user disable {guest}",
    "token create {guest}",
    "token revoke {token_id}",
]
# Requests that find nothing to act on unless another has come first.
NEEDS = {
    "/show": "rest POST /prompts/<name>/hide",
    "<number>/release": "rest POST /proposals/<number>/approve",
    "/sso": "rest PATCH /sso",
    "DELETE /scim/token": "rest POST /scim/token",
}
# These are refused even in their own tenant: they need an operator, a mail server, a zip or a linked account.
REFUSED = re.compile(r"/tenants|/operator/|mail(/test)?$|PUT /skills/.*zip|skill/upload|/sso/links|/unlink")


def succeeded(reply):
    return reply.status_code < 400 and not re.match(r'{"jsonrpc[^{]*"error"|.*"isError": ?true', reply.text)


@pytest.mark.slow
def test_every_request_once(site):
    """Each request is sent with a bystander's ids, then with the sender's own, when it must work."""
    world = Neighbours(site, ["a", "b", "bystander"])
    ours, theirs, bystander = world.tenants
    removes = ("DELETE", "delete", "withdraw", "hide", "archive", "restore", "<name>/rename")
    requests = sorted(every_request(site), key=lambda each: any(word in repr(each) for word in removes))
    by_name, spare = {repr(each): each for each in requests}, (f"t{number}" for number in itertools.count())
    for name in ("rest PATCH /sso", "rest POST /scim/token"):
        assert succeeded(world.call(by_name[name], bystander, "admin", bystander))

    def in_a_new_tenant(request):
        """Send a request again, since an earlier one has used up what it acts on."""
        with world.another(next(spare)) as new:
            for first in (by_name[name] for ending, name in NEEDS.items() if repr(request).endswith(ending)):
                world.call(first, new, "admin", new, propose=True)  # so that an approval is held
            # A PUT with no base can only make a new item.
            return world.call(request, new, "admin", new, name="new" if request.method == "PUT" else "review")

    showed, refused = set(), {}
    for request in requests:
        urls = ["/mcp", "/t/{}/mcp", "/t/{}/public/mcp"] if request.interface in ERAS else [""]
        replies = []
        for url in urls:
            name = "open" if "public" in url else "review"
            world.call(request, ours, "admin", bystander, url, name=name)
            replies.append(world.call(request, theirs, "admin", theirs, url, name=name))
        if any(theirs.mark in reply.text for reply in replies):
            showed.add(repr(request))
        is_settled = succeeded(replies[0]) or REFUSED.search(repr(request))
        if not is_settled and not succeeded(reply := in_a_new_tenant(request)):
            refused[repr(request)] = reply.text
    for command, tenant in itertools.product(COMMANDS, (ours, theirs)):
        world.operate(command, tenant, theirs)
    world.check_exports()
    # A request that is refused shows nothing of whether it would leak.
    assert not refused
    assert len(showed) > len(requests) / 2, "most requests should show their own tenant's data"


@pytest.mark.slow
@pytest.mark.both_databases
def test_random_operations(site):
    requests, slugs = every_request(site), (f"t{number}" for number in itertools.count())
    interfaces = {
        interface: [each for each in requests if each.interface == interface]
        for interface in (*ERAS, "rest", "console")
    }

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.world = Neighbours(site, itertools.islice(slugs, 3))

        @rule(
            request=st.one_of(*map(st.sampled_from, interfaces.values())) | st.sampled_from(requests),
            senders=st.lists(TENANT, min_size=1, max_size=3, unique=True),
            role=st.sampled_from([*ROLES, "admin", "admin", None]),
            ids_from=st.none() | TENANT,
            url=st.sampled_from(["/mcp", "/t/{}/mcp", "/t/{}/public/mcp"]),
            chosen=CHOICES,
            command=st.sampled_from([None] * 40 + COMMANDS),
        )
        def act(self, request, senders, role, ids_from, url, chosen, command):
            """The same from each sender in turn, so that a cache has just held a neighbour's answer."""
            tenants = self.world.tenants
            for tenant in (tenants[each] for each in senders):
                other = tenant if ids_from is None else tenants[ids_from]
                self.world.call(request, tenant, role, other, url, **chosen)
                if command:
                    self.world.operate(command, tenant, other)

        def teardown(self):
            self.world.check_exports()
            for tenant in self.world.tenants:
                self.world.delete(tenant)

    options = hypothesis.settings(
        max_examples=RUNS,
        stateful_step_count=40,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=options)
