"""Lists and searches that are combined from updated layers, against a reference that starts from nothing."""

import asyncio
import json
import math
import random
from datetime import timedelta

import orjson
import pytest

from cuecard import limits
from cuecard.library.serving.catalogue import Catalogue, Entry
from cuecard.library.serving.search import matching, terms_of, words
from cuecard.library.serving.view import LibraryView
from cuecard.skills.protocol import SKILL_MARK
from cuecard.storage.schema import now

AUDIENCES = ("private:a", "team:x", "team:y", "members", "public")
READERS = (AUDIENCES, ("team:y", "team:x", "members", "public"), ("members", "public"), ("public",))
WORDS = ("plan", "planet", "plane", "review", "code", "cod", "bill", "billing", "risk")
NAMES = (*WORDS, *(f"{a}-{b}" for a in WORDS[:5] for b in WORDS[5:]), "a.md", "b.md", "c.md", "_part")
KINDS = {
    "prompts": ("prompt", "skill"),
    "prompts_only": ("prompt",),
    "skills": ("skill",),
    "documents": ("document",),
    "resources": ("document", "skill"),
}


class Library:
    """Items as a database would hold them, changed at random."""

    def __init__(self, chance):
        self.chance, self.items = chance, {}

    def change(self):
        chance, key = self.chance, f"item{self.chance.randrange(25)}"
        self.items.pop(key, None)
        taken = {name for rows in self.items.values() for row in rows for name in (row[0], *row[5])}
        name, old = chance.sample([name for name in NAMES * 2 if name not in taken] + [key, f"{key}b"], 2)
        renamed = old != name and chance.random() < 0.25
        former = {old: now() - timedelta(days=chance.choice([1, 40]))} if renamed else {}
        skill = kind({"name": name}) == "prompt" and chance.random() < 0.3
        self.items[key] = [
            (name, audience, self.listing(name, skill), key, chance.randint(1, 2), former)
            for audience in chance.sample(AUDIENCES, chance.randrange(4))
        ]
        return key

    def listing(self, name, skill):
        title, description = (" ".join(self.chance.sample(WORDS, self.chance.randrange(4))) for _ in "td")
        fields = {"name": name, "title": title, "description": description}
        hidden = self.chance.random() < 0.15
        return None if hidden else json.dumps(fields | ({"_meta": {SKILL_MARK: True}} if skill else {}))

    def entries(self, keys):
        return [Entry(*row) for key in keys for row in self.items[key]]

    def seen_by(self, audiences):
        """Each name's narrowest release, which may hide it."""
        everything = self.entries(self.items)
        return {e.name: e for audience in reversed(audiences) for e in everything if e.audience == audience}


def kind(listing):
    name = listing["name"]
    return (
        "document"
        if "." in name
        else "part"
        if name[0] == "_"
        else "skill"
        if "_meta" in listing
        else "prompt"
    )


def listed(seen, kinds):
    listings = (json.loads(seen[name].listing) for name in sorted(seen) if seen[name].listing)
    return [each for each in listings if kind(each) in kinds]


def old_names(library, audiences, names):
    seen = library.seen_by(audiences)
    return [
        old
        for old, entry in {
            old: e
            for e in library.entries(library.items)
            if e.audience in audiences
            for old in e.former_names
        }.items()
        if old not in seen and entry.name in names and kind({"name": old}) == "prompt"
        if entry.former_names[old] > now() - timedelta(days=30)
    ]


def weight(listing, term):
    fields = {"description": 1.0, "title": 2.0, "name": 3.0}
    held = [(word, points) for field, points in fields.items() for word in words(listing[field])]
    return max((p * (1 if word == term else 0.6) for word, p in held if word.startswith(term)), default=0)


def ranked(listings, query):
    counts = {term: sum(weight(each, term) > 0 for each in listings) for term in terms_of(query)}
    terms = sorted(filter(counts.get, counts), key=counts.get)

    def score(listing):
        total = 0.0
        for term in terms:
            total += math.log(1 + len(listings) / counts[term]) * weight(listing, term)
        return total

    return sorted(filter(score, listings), key=score, reverse=True) if counts else listings


def pages(listing):
    found, after = [], ""
    while after is not None:
        page, after = listing.page(after, old_names=True)
        found += orjson.loads(orjson.dumps(page))
        assert after is None or len(found) % limits.PAGE_SIZE == 0
    return [each["name"] for each in found]


@pytest.mark.parametrize("seed", range(12))
def test_each_reader_gets_what_a_full_rebuild_would_give(seed, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SIZE", 4)
    asyncio.run(play(random.Random(seed)))


async def play(chance):
    library, catalogue, digests = Library(chance), Catalogue(), {}
    for _ in range(25):
        # News can come late, so an item is sometimes reloaded before one whose name it has taken.
        changed = [library.change() for _ in range(chance.randint(1, 4))]
        for keys in chance.choice([[changed], [[key] for key in reversed(changed)]]):
            catalogue = catalogue.updated(set(keys), library.entries(set(keys)))
        assert catalogue.updated(changed, library.entries(set(changed))).layers == catalogue.layers

        for audiences in chance.sample(READERS, 2):
            view = LibraryView(None, tuple(filter(None, map(catalogue.layers.get, audiences))), None, None)
            seen = library.seen_by(audiences)
            for attribute, kinds in KINDS.items():
                listing, wanted = getattr(view.index, attribute), listed(seen, kinds)
                names = [each["name"] for each in wanted]
                assert [json.loads(entry.listing) for entry in listing.entries] == wanted
                assert len(listing) == len(wanted)
                assert pages(listing) == sorted(names + old_names(library, audiences, names))
                assert listing.nearest(chance.choice(NAMES)) in (None, *names)
                state = tuple(
                    (seen[name].listing, seen[name].prompt_id, seen[name].version) for name in names
                )
                assert digests.setdefault(state, listing.digest) == listing.digest
            assert len(set(digests.values())) == len(digests)

            prompts, limit = listed(seen, KINDS["prompts"]), chance.choice([1, 3, 50])
            query = " ".join(chance.sample([*WORDS, "pla", "b", "absent"], chance.randrange(5)))
            best = ranked(prompts, query)
            assert await view.search(query, limit) == best[:limit]
            whole = [each for each in best if all(weight(each, term) for term in terms_of(query))]
            assert [prompts[at] for at in matching([json.dumps(each) for each in prompts], query)] == whole
