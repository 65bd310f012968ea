"""A database and a backup that Cuecard 0.1.0 made open with their whole history, and can be rolled back."""

import gzip
import json
from pathlib import Path

import pytest

from cuecard.settings import Settings
from tests.library.support import Person
from tests.operations.make_fixture import SECRET_KEY
from tests.support.site import serving

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(
    params=[
        "database",
        pytest.param("backup", marks=pytest.mark.slow),
        pytest.param("backup", marks=pytest.mark.postgresql, id="backup-postgresql"),
    ]
)
def upgraded(request, settings, cuecard, monkeypatch):
    """The site, and what `cuecard migrate` printed."""
    monkeypatch.setenv("CUECARD_SECRET_KEY", SECRET_KEY)
    if request.param == "database":
        settings.home_file("cuecard.db").write_bytes(
            gzip.decompress((RELEASED / "cuecard.db.gz").read_bytes())
        )
    else:
        cuecard("restore", RELEASED / "backup.jsonl.gz")
    printed = cuecard("migrate").stdout
    with serving(Settings()) as site:
        yield site, printed


@pytest.mark.slow
def test_the_whole_history_opens_and_rolls_back(upgraded):
    site, printed = upgraded
    ada, eli, pat, max_ = (Person.existing(site, name) for name in ("ada", "eli", "pat", "max"))

    def history(name, who=eli):
        return [each["summary"] for each in reversed(who.get(f"/prompts/{name}/changes")["items"])]

    def texts(name):
        return [each.text(name) for each in (eli, pat, max_)]

    def approved(action, name, **body):
        """Review is required, and what was replaced before that needs it to come back."""
        if number := eli.do(action, name, **body)["proposal"]:
            ada.post(f"/proposals/{number}/approve")
        return texts(name)

    # Everyone gets what they got, but for the prompts that the migration names.
    assert [line.split("\t")[1:] for line in printed.splitlines()] == [
        ["a private prompt", ""],
        ["follows", "_rules"],
        ["pinned", "_style"],
    ]
    served = json.loads((RELEASED / "served.json").read_text())
    assert served[max_.email].pop("diary") == "gone"
    assert "'_gone' has been archived" in max_.tool("get_prompt", name="diary")
    differing = {
        (person.email[:3], name): text
        for person in (eli, pat, max_)
        for name, before in served[person.email].items()
        if (text := person.text(name)) != before
    }
    assert differing == {("pat", "follows"): "payments rules"} | {
        (who, "pinned"): "new style" for who in ("eli", "pat", "max")
    }

    assert history("team-rolled")[1:] == [
        "The Payments team gets version 2 of team-rolled instead of version 1. "
        "Everyone else at Default keeps version 1.",
        "The Payments team gets version 1 of team-rolled instead of version 2.",
    ]
    assert history("restored")[4] == "restored is archived, so nobody gets it."
    assert history("postmortem") == [
        "Everyone at Default gets version 1 of incident.",
        "incident is renamed to postmortem.",
    ]
    assert [each["effects"][0]["version"] for each in eli.get("/prompts/clock/changes")["items"]] == [3, 2, 1]
    assert history("returned")[1:] == [
        "Everyone at Default no longer gets returned.",
        "Everyone at Default gets version 1 of returned.",
    ]
    archiving, *_, first = eli.get("/prompts/archived/changes")["items"]
    assert (archiving["author"], first["author"], first["message"]) == (ada.email, eli.email, "Wrote one")
    (approval,) = eli.get("/prompts/approved/changes")["items"]
    assert (approval["author"], approval["approved_by"], approval["proposal"]) == (max_.email, ada.email, 7)
    assert "summarize" not in json.dumps([eli.get("/prompts"), eli.get("/prompts", archived=True)])
    assert [each["name"] for each in eli.get("/prompts", q="postmortems")["items"]] == ["postmortem"]

    # Waiting proposals can still be decided.
    assert [each["note"] for each in eli.get("/proposals")["items"] if each["note"]] == [
        "Too short",
        "Try it first",
    ]
    assert "stale has changed" in eli.post("/proposals/2/approve", 409)["detail"]
    for number in (1, 3, 6, 8, 9, 10):
        ada.post(f"/proposals/{number}/approve")
    ada.post("/proposals/4/release")
    assert {eli.text(name) for name in ("waiting", "postmortem", "held", "fresh")} == {"proposed"}
    assert eli.get("/prompts/incident")["name"] == "postmortem"
    assert (texts("strict"), texts("retiring")) == (["one"] * 3, [None] * 3)

    # Old changes roll back exactly, and old rollbacks are not repeated.
    assert approved("rollback", "trial") == ["one", "two", "one"]
    assert approved("rollback", "rolled") == ["one"] * 3
    assert (
        "already been rolled back"
        in eli.do("rollback", "team-rolled", 409, audience="team:payments")["detail"]
    )
    assert approved("rollback", "clock") == ["two"] * 3
    assert approved("show", "hidden") == ["one"] * 3
    assert approved("restore", "archived") == texts("restored") == ["two", "team", None]
    assert approved("rollback", "restored") == ["two", "team", "two"]
    approved("rollback", "_style")
    assert texts("steady") == ["old style"] * 3
    max_.do("rollback", "notes")
    assert (max_.text("notes"), len(history("notes", max_))) == ("one", 3)
    assert "no partial '_rules'" in json.dumps(eli.do("archive", "_rules", 422))
