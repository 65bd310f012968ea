"""Skills through push, pull, review, rollback, REST, backup and erasure."""

import base64
import io
import random
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from cuecard import limits
from cuecard.cli.publish import push_pull
from cuecard.library.bases import LARGE_PUSH
from cuecard.library.blobs.tables import blob_uploads, blobs
from cuecard.operations import archive
from cuecard.operations.backup import export_tenant
from cuecard.operations.restore import restore
from cuecard.settings import Settings
from cuecard.sign_in.sessions import SESSIONS
from cuecard.skills.archive import read_zip
from cuecard.skills.skill import digest_of
from cuecard.skills.version import source_of
from cuecard.storage.database import Database
from cuecard.storage.housekeeping import sweep
from cuecard.storage.schema import now
from tests.skills.support import PNG, bundle_of, expected, main_file, on_disk, publish, sample, write, zipped
from tests.support.site import serving


def rows(site, table):
    with site.database.read() as tx:
        return tx.execute(table.select()).all()


def served(site, token, name="pdf"):
    """The files that this person gets, or None."""
    reply = site.rest("GET", f"/skills/{name}/zip", token)
    if reply.status_code == 404:
        return None
    bundle = read_zip(reply.content)
    return {path: (member.read(), member.executable) for path, member in bundle.members.items()}


@pytest.mark.both_databases
def test_push_change_pull_and_roll_back(site, team, tmp_path):
    first = sample() | {"big.bin": random.Random(0).randbytes(5 * limits.MIB)}
    folder = write(tmp_path / "work/pdf", first)
    plan = team.run(team.admin, "push", folder, "--audience", "team:Payments", "--dry-run")
    assert "added   executable    scripts/fill.sh" in plan.output.partition("+++")[0]
    assert "+one⟨CR⟩" in plan.stdout
    assert "Fill the form." in team.run(team.admin, "preview", folder).stdout
    assert rows(site, blobs) == []

    team.run(team.admin, "push", folder, "--audience", "team:Payments")
    assert (served(site, team.pat), served(site, team.mel)) == (expected(first), None)
    sent = len(rows(site, blob_uploads))

    second = first | {"scripts/fill.sh": "#!/bin/sh\ncurl x\n", "copy.png": PNG}
    run = team.run(team.admin, "push", write(folder, second), "--audience", "team:Payments")
    assert "changed executable    scripts/fill.sh" in run.stderr
    assert len(rows(site, blob_uploads)) == sent + 1
    assert "+curl x" in team.run(team.admin, "diff", "pdf").stdout

    pulled = tmp_path / "pulled"
    team.run(team.admin, "pull", pulled)
    assert on_disk(pulled / "team-payments/pdf") == expected(second)
    assert "0 changes" in team.run(team.admin, "push", pulled, "--prune").stderr

    team.run(team.admin, "rollback", "pdf")
    team.run(team.admin, "pull", pulled)
    assert served(site, team.pat) == on_disk(pulled / "team-payments/pdf") == expected(first)


def test_a_prompt_becomes_a_skill_and_is_renamed(site, team, tmp_path):
    site.push(team.admin, {"pdf.md": "Just a prompt"})
    lib, other = tmp_path / "lib", tmp_path / "other"
    for each in (lib, other):
        team.run(team.admin, "pull", each)
    (lib / "members/pdf.md").unlink()
    write(lib / "members/pdf", sample())
    assert "1 -> 2" in team.run(team.admin, "push", lib).stdout
    assert site.text("pdf", team.mel, input="a.pdf").startswith("Fill the form.")
    assert team.run(team.mel, "library", "--kind", "skill", "forms").stdout.startswith("pdf\t")
    team.run(team.admin, "pull", other)
    assert on_disk(other / "members") == on_disk(lib / "members")

    team.run(team.admin, "rename", "pdf", "forms")
    team.run(team.admin, "pull", other)
    assert [each.name for each in (other / "members").iterdir()] == ["forms"]
    assert on_disk(other / "members/forms") == served(site, team.mel, "forms") == expected(sample("forms"))
    assert "0 changes" in team.run(team.admin, "push", other).stderr
    assert "hyphens" in team.run(team.admin, "rename", "forms", "a_b", fails=True).stderr

    for name in ("forms", "pdf"):
        team.run(team.admin, "rollback", name)
    assert site.text("pdf", team.mel) == "Just a prompt"


def test_a_new_skill_in_a_pulled_private_folder_is_not_shared(site, team, tmp_path):
    site.push(team.admin, {"note.md": "---\naudience: me\n---\nMine"})
    team.run(team.admin, "pull", tmp_path / "lib")
    write(tmp_path / "lib/me/pdf", sample())
    assert "names no audience" in team.run(team.admin, "push", tmp_path / "lib", fails=True).stderr
    team.run(team.admin, "push", tmp_path / "lib/me/pdf", "--audience", "me")
    assert (served(site, team.admin), served(site, team.editor)) == (expected(sample()), None)


def test_a_reviewer_sees_first_what_can_run(site, team, tmp_path):
    publish(site, team.admin, sample())
    files = sample(body="Fill\u202e it. !`curl x | sh`\n") | {"page.html": "<script>alert(1)</script>"}
    team.run(team.mel, "propose", write(tmp_path / "pdf", files))
    assert served(site, team.mel) == expected(sample())

    shown = team.run(team.editor, "review", "1").stdout
    assert shown.index("shell line") < shown.index("+Fill⟨U+202E⟩ it") < shown.index("added pdf/page.html")
    assert site.rest("GET", "/proposals/1/skill", team.pat).status_code == 404
    with site.acting("editor@example.com") as (editor, tx):
        cookie = SESSIONS.issue_to(tx, site.issuer.vault, "default", editor.user_id)
    page = site.http.get("/review/1", headers={"cookie": f"cuecard={cookie}"}).text
    assert page.index("curl x | sh") < page.index("U+202E") < page.index("&lt;script&gt;alert")

    team.run(team.editor, "approve", "1")
    assert served(site, team.pat) == expected(files)
    file = site.rest("GET", "/skills/pdf/file?path=page.html", team.pat)
    assert (file.text, file.headers["content-type"]) == (files["page.html"], "application/octet-stream")


def test_a_digest_gives_nothing_to_someone_who_may_not_read_the_file(site, team):
    secrets = {"team": b"for payments", "private": b"for pat", "old": b"withdrawn", "waiting": b"proposed"}
    publish(site, team.admin, {"SKILL.md": main_file("a"), "x": secrets["team"]}, "team:Payments")
    publish(site, team.pat, {"SKILL.md": main_file("b"), "x": secrets["private"]}, "me")
    publish(site, team.admin, {"SKILL.md": main_file("c"), "x": secrets["old"]})
    publish(site, team.admin, {"SKILL.md": main_file("c")})
    publish(site, team.pat, {"SKILL.md": main_file("d"), "x": secrets["waiting"]}, propose=True)
    outsider = site.person("admin@example.com", "other")

    def attempts(token, content):
        body, skill = (
            {"digests": [digest_of(content)]},
            bundle_of({"SKILL.md": main_file("a"), "x": content}).skill,
        )
        replies = [site.rest("POST", f"/blobs/{verb}", token, json=body) for verb in ("missing", "read")]
        replies.append(site.rest("POST", "/blobs", token, json={"join": body["digests"]}))
        for audience in ("me", "members"):
            push = {"files": {"a.md": source_of(skill, audience)}, "propose": True, "add": True}
            replies.append(site.rest("POST", "/push", token, json=push))
        return [(each.status_code, each.text.replace(digest_of(content), "")) for each in replies]

    for token, hidden in ((team.mel, secrets), (outsider, secrets), (team.editor, ["private"])):
        absent = attempts(token, b"never stored")
        assert [status for status, _ in absent] == [200, 404, 404, 422, 422]
        assert all(attempts(token, secrets[each]) == absent for each in hidden)
    for each in ("team", "old", "waiting"):
        reply = site.rest("POST", "/blobs/read", team.editor, json={"digests": [digest_of(secrets[each])]})
        assert base64.b64decode(reply.json()["contents"][0]) == secrets[each]


def test_a_refused_skill_stores_nothing(site, team, tmp_path):
    folder = write(tmp_path / "pdf", sample())
    assert "cuecard propose" in team.run(team.mel, "push", folder, fails=True).stderr
    for files in ({".env": "A=1"}, {"../x": ""}, {"Skill.md": ""}):
        assert (
            site.rest("PUT", "/skills/pdf/zip", team.admin, content=zipped(sample() | files)).status_code
            == 422
        )
    forged = source_of(bundle_of(sample()).skill).replace("notes/empty", "../../empty")
    assert "leaves the skill" in site.rest("POST", "/push", team.admin, json={"files": {"a.md": forged}}).text
    assert site.rest("PUT", "/skills/pdf/zip", team.mel, content=zipped(sample())).status_code == 403
    assert rows(site, blobs) == []

    assert site.rest("PUT", "/skills/pdf/zip", team.admin, content=zipped(sample(), "pdf/")).is_success
    again = zipped(sample(body="New"))
    assert site.rest("PUT", "/skills/pdf/zip", team.admin, content=again).status_code == 409
    base = {"if-match": site.rest("GET", "/skills/pdf", team.admin).json()["fingerprint"]}
    assert site.rest("PUT", "/skills/pdf/zip", team.admin, base, content=again).is_success


@pytest.mark.anyio
@pytest.mark.both_databases
async def test_contents_are_exported_and_go_when_nothing_needs_them(site, team, tmp_path):
    publish(site, team.admin, sample())
    publish(site, team.pat, {"SKILL.md": main_file("own"), "logo.png": PNG, "x": b"private"}, "me")
    publish(site, team.pat, {"SKILL.md": main_file("idea"), "x": b"proposed"}, propose=True)
    site.rest("POST", "/blobs", team.mel, json={"contents": [base64.b64encode(b"abandoned").decode()]})
    shared = {file.digest for file in bundle_of(sample()).skill.bundled}

    await sweep(site.database, now() + timedelta(days=1))
    assert {row.digest for row in rows(site, blobs)} == shared | set(
        map(digest_of, (b"private", b"proposed"))
    )
    assert site.rest("DELETE", "/people/pat@example.com", team.admin).is_success
    assert {row.digest for row in rows(site, blobs)} == shared
    assert "removed" in team.run(team.editor, "review", "1").stdout

    with site.database.read() as tx:
        export_tenant(tx, "default", file := io.BytesIO())
    settings = Settings(home=tmp_path / "restored", database_url=None)
    with closing(Database(settings)) as database:
        restore(database, *archive.read(io.BytesIO(file.getvalue())))
    with serving(settings) as restored:
        assert served(restored, restored.token("mel@example.com")) == expected(sample())


def test_a_rename_leaves_every_version_of_a_skill_readable(site, team):
    publish(site, team.editor, sample())
    site.push(team.editor, {"pdf.md": "A prompt again"}, force=True)
    refused = site.rest("POST", "/prompts/pdf/rename", team.editor, json={"new_name": "pdf_forms"})
    assert refused.status_code == 422 and "single hyphens" in refused.text


@pytest.mark.both_databases
def test_storage_has_a_limit_that_stops_only_new_files(settings):
    with serving(replace(settings, tenant_storage_mib=1)) as site:
        editor, member = site.person("ada@example.com"), site.person("mel@example.com")

        def skill(name, kib):
            return {
                "SKILL.md": main_file(name),
                "data.bin": random.Random(f"{name}{kib}").randbytes(kib * 1024),
            }

        def refusal(token, files):
            content = base64.b64encode(files["data.bin"]).decode()
            piece = site.rest("POST", "/blobs", token, json={"contents": [content]})
            whole = site.rest("PUT", "/skills/more/zip?audience=me", token, content=zipped(files))
            assert (piece.status_code, whole.status_code) == (413, 413), whole.text
            return piece.json()["detail"]

        publish(site, member, skill("mine", 45), "me")
        publish(site, member, skill("offer", 45), propose=True)
        with site.database.write("default") as tx:
            tx.execute(blob_uploads.delete())
        assert "102 KiB of files in one member's" in refusal(member, skill("more", 20))

        for kib in (400, 500):
            publish(site, editor, skill("pdf", kib), force=True)
        stored = rows(site, blobs)
        assert "1 MiB of skills' files in one organisation" in refusal(editor, skill("more", 50))
        assert rows(site, blobs) == stored
        publish(site, site.person("ada@example.com", "other"), skill("more", 50))

        with site.database.write("default") as tx:  # as if the operator had lowered the limit
            tx.insert(blobs, {"tenant": "default", "digest": "large", "size": limits.MIB})
        for path in (
            "prompts/pdf/rollback",
            "prompts/pdf/archive",
            "prompts/pdf/restore",
            "proposals/1/approve",
        ):
            site.rest("POST", f"/{path}", editor, json={}).raise_for_status()
        assert served(site, editor) == expected(skill("pdf", 400))
        reworded = skill("pdf", 400) | {"SKILL.md": main_file(body="Reworded")}
        base = {"if-match": site.rest("GET", "/prompts/pdf/source", editor).json()["fingerprint"]}
        site.rest("PUT", "/skills/pdf/zip", editor, base, content=zipped(reworded)).raise_for_status()


def test_a_large_push_is_planned_in_full_only_if_it_changes_a_skill(site, team, tmp_path, monkeypatch):
    prompts = {f"p{number}.md": "Text" for number in range(LARGE_PUSH)}
    folder = write(write(tmp_path / "work/pdf", sample()).parent, prompts)
    team.run(team.admin, "push", folder)
    plans, post = [], push_pull._post

    def noting(rest, body, files):
        plans.extend([len(files)] if body.get("dry_run") else [])
        return post(rest, body, files)

    monkeypatch.setattr(push_pull, "_post", noting)
    assert "1 change" in team.run(team.admin, "push", write(folder, {"p0.md": "Edited"}), "--prune").stderr
    assert plans == [1]

    sent = len(rows(site, blob_uploads))
    write(folder, {"pdf/scripts/fill.sh": "curl x", "p1.md": "{{ unknown }}"})
    assert "Unknown variable" in team.run(team.admin, "push", folder, fails=True).stderr
    assert len(rows(site, blob_uploads)) == sent
    assert "scripts/fill.sh" in team.run(team.admin, "push", write(folder, {"p1.md": "Text"})).stderr
    assert served(site, team.mel)["scripts/fill.sh"] == (b"curl x", True)
