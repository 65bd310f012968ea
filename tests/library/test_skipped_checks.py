"""The checks of a change skip work. Over random libraries, they refuse just what full checks refuse."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from cuecard.accounts.users import Edit, add_user
from cuecard.errors import Conflict
from cuecard.library.audiences import Groups
from cuecard.library.changes import checks
from cuecard.library.changes.apply import change
from cuecard.library.changes.briefing_rule import unapproved_reads
from cuecard.library.changes.log import ItemLog
from cuecard.library.changes.plan import Plan
from cuecard.library.changes.steps import Intent, Stamp, Step
from cuecard.library.records import Checker, Records
from cuecard.library.tables import includes
from cuecard.prompts import path_for
from cuecard.prompts.context import BRIEFING
from tests.library.support import file

PEOPLE = {"eli": "a", "ann": "ab", "bob": "ba", "cy": "cab", "di": "bc"}
WIDE = ("members", "members", "public")
TEAMS = ("team:a", "team:b", "team:c")
PARTIALS = ("_top", "_middle", "_leaf")
PROMPTS = ("one", "two", "three")
HEADERS = (
    "",
    "arguments: [{name: topic, required: false}]\n",
    "arguments: [{name: topic, required: true}]\n",
    "tests: [{not_contains: TerseTerse}]\n",
)
FIVE_SOURCES = (
    "{% if user.live.N1 or user.live.N2 or user.live.N3 or user.live.N4 or user.live.N5 %}.{% endif %}"
)
READS = ("{{ topic }}", "{{ user.attributes.salary | default('') }}", FIVE_SOURCES)


def random_text(rng, name):
    """Each partial includes only later ones, so that a fault may need several audiences' releases to meet."""
    below = PARTIALS[PARTIALS.index(name) + 1 :] if name in PARTIALS else PARTIALS
    text = rng.choice(("Plain", "Terse", "Terse"))
    for part in (each for each in below if rng.random() < 0.5):
        include = f'{{% include "{part}" %}}'
        text += f"{{% if topic %}}{include}{{% endif %}}" if rng.random() < 0.1 else include
    if rng.random() < 0.4:
        text += rng.choice(READS).replace("N", name.strip("_"))
    return file(text, header=rng.choice(HEADERS) if name in PROMPTS else "")


def random_step(rng, records, name, group):
    item, luck = records.get(None, name), rng.random()
    release = item and item.releases.get(group.key)
    if item and luck < 0.1:
        with suppress(Conflict):
            return Step("rollback", name, group, reversal=ItemLog(records, item).rollback())
    if release and luck < 0.3:
        return Step("withdraw", name, group)
    if item and luck < 0.35 and ":" in group.key:
        return Step("hide", name, group)
    rewords = release and release.version and luck < 0.55
    text = records.source(item, release.version) + " Again." if rewords else random_text(rng, name)
    return Step("release", name, group, file=records.checker.parse(text, path_for(name)))


def refusals(caller, records, steps):
    found = checks.Checks(caller, Plan(records, steps, caller)).run()
    unapproved = unapproved_reads(caller, records, Stamp("push", "", caller.user_id), found.readings)
    return {each.message for each in found.problems or unapproved}


def skip_nothing(patch):
    patch.setattr(checks.Checks, "_passes_unread", lambda *_: False)
    patch.setattr(checks.Checks, "_keeps_setting", lambda *_: False)
    patch.setattr(checks, "_touched_audiences", lambda _: None)
    patch.setattr(Records, "mixed_orders", lambda records, keys, _: set(records.readers(keys)))


@pytest.mark.parametrize("seed", (2, 3))
def test_skipping_work_changes_no_refusal(site, seed):
    rng, checker, seen = random.Random(seed), Checker(), Counter()
    with site.operating() as (operator, tx):
        for name, teams in PEOPLE.items():
            add_user(operator, tx, f"{name}@example.com", Edit(role="editor", teams=list(teams)))
    # A release to one person makes the checks look at everyone's teams, so half the libraries have none.
    audiences = (*WIDE, *TEAMS, *(["user:ann@example.com", "user:di@example.com"] if seed % 2 else []))
    with site.acting("eli@example.com") as (caller, tx):
        groups = [Groups(caller, tx).find(each) for each in audiences]
        plain = [Step("release", n, groups[2], file=checker.parse("Plain", path_for(n))) for n in PARTIALS]
        change(caller, Records(tx, "default"), Intent(), plain, "push")
        for _ in range(150):
            records = Records(tx, "default", checker)
            names = rng.sample((*PARTIALS, *PROMPTS, BRIEFING), rng.choice((1, 1, 1, 2)))
            steps = [random_step(rng, records, name, rng.choice(groups)) for name in names]
            with pytest.MonkeyPatch.context() as patch:
                skip_nothing(patch)
                expected = refusals(caller, records, steps)
            assert refusals(caller, records, steps) == expected, steps
            seen["refused" if expected else "accepted"] += 1
            if not expected:
                change(caller, records, Intent(), steps, "push")
    assert min(seen["refused"], seen["accepted"]) > 20


@pytest.mark.parametrize("mention", ["", "Not _old. "])
def test_a_partial_that_an_upgraded_prompt_once_reached_hides_no_fault(office, mention):
    office.editor.push({"_top.md": "Plain", "_old.md": "Old", "one.md": mention + '{% include "_top" %}'})
    # The upgrade from schema 0005 lists all that a version ever reached, through any partial.
    with office.site.operating() as (_, tx):
        item = Records(tx, "default").get(None, "one")
        tx.insert(includes, {"tenant": "default", "prompt_id": item.id, "version": 1, "name": "_old"})
    if not mention:
        assert office.editor.do("impact", "_old", source="Older")["dependants"] == []
    office.editor.do("archive", "_old")
    assert "break one for members" in str(office.editor.push({"_top.md": "{{ topic }}"}, status=422))
    office.editor.do("archive", "_top", status=422)
