"""A push stops at what was done elsewhere, whoever did it and through whichever interface."""

import shutil

import pytest

from tests.library.support import file, write


def save(person, name, text):
    etag = person.site.rest("GET", f"/prompts/{name}/source", person.token).headers["etag"]
    person.call("PUT", f"/prompts/{name}/source", json={"source": text}, headers={"if-match": etag})


def test_ones_own_edit_through_another_interface_stops_a_push(office):
    editor = office.editor
    editor.push({"a.md": "one", "documents/d.md": "old"})
    save(editor, "a", "edited")
    editor.tool("edit_document", doc_id="d.md", old_str="old", new_str="edited")
    for files in ({"a.md": "one"}, {"a.md": "two"}, {"documents/d.md": "old"}, {"documents/d.md": "new"}):
        assert "-edited" in editor.push(files, 409)["problems"][0]["message"]


def test_an_edit_back_to_a_text_that_the_folder_once_held_stops_a_push(office):
    for text in ("one", "two"):
        office.editor.push({"a.md": text})
    office.admin.push({"a.md": "one"}, force=True)
    for text in ("two", "three"):
        office.editor.push({"a.md": text}, 409)


def test_a_push_does_not_bring_back_what_was_taken_away_elsewhere(office):
    editor, names = office.editor, ("archive", "withdraw", "hide")
    editor.push({f"{name}.md": "text" for name in names})
    for name in names:
        office.admin.do(name, name)
        refusal = editor.push({f"{name}.md": "text"}, 409)["problems"][0]["message"]
        assert ("is archived" if name == "archive" else "no longer released") in refusal
    editor.push({"archive.md": "mended"}, 409, force=True)
    editor.do("restore", "archive")
    editor.push({"archive.md": "mended", "b.md": "b"})
    editor.push({"b.md": "b"}, prune=True)
    editor.push({"archive.md": "mended"})
    assert office.member.text("archive") == "mended"


def test_one_persons_two_folders(office, run, tmp_path):
    first = write(tmp_path / "first", {"sub/a.md": "one"})
    run("push", first)
    copy = shutil.copytree(first, tmp_path / "copy")
    run("push", write(first, {"sub/a.md": "two"}) / "sub/a.md")
    run("push", write(first, {"sub/a.md": "three"}))
    assert "-three" in run("push", copy, fails=True).stderr
    moved = shutil.copytree(first, tmp_path / "moved")
    run("push", moved)
    run("push", write(moved, {"sub/a.md": "four"}))
    assert "-four" in run("push", write(first, {"sub/a.md": "five"}), fails=True).stderr


def test_an_unrelated_folder_neither_replaces_nor_prunes_ones_own_push(office, run, tmp_path):
    first = write(tmp_path / "first", {"a.md": "one", "sub/b.md": "b"})
    run("push", first)
    assert "-one" in run("push", write(tmp_path / "other", {"a.md": "unrelated"}), fails=True).stderr
    run("push", write(tmp_path / "third", {"c.md": "c"}), "--prune", fails=True)
    (first / "a.md").unlink()
    run("push", write(first, {"moved/a.md": "two"}))
    run("push", write(first, {"sub/b.md": "edited"}) / "sub/b.md")
    (first / "sub/b.md").unlink()
    run("push", first, "--prune")
    assert (office.member.text("a"), office.member.text("b")) == ("two", None)


def test_a_member_cannot_tell_a_hidden_name_from_an_unused_one(office):
    office.editor.push({"hidden.md": "secret"})
    office.editor.do("hide", "hidden", audience="team:support")

    def answers(name):
        options = {"propose": True, "dry_run": True}
        found = [
            office.member.push({f"{name}.md": "mine"}, **options),
            office.member.push({f"{name}.md": "mine"}, bases={f"members/{name}": "0"}, **options),
            office.member.call("PUT", f"/prompts/{name}/source", json={"source": "mine"} | options),
            office.member.push({f"{name}.md": "mine"}, propose=True),
        ]
        found.append(office.member.get(f"/proposals/{found[-1]['proposal']}"))
        varying = ("plan", "proposal", "number", "created_at")
        return [str({k: v for k, v in each.items() if k not in varying}).replace(name, "") for each in found]

    assert answers("hidden") == answers("unused")


@pytest.mark.parametrize("options", [[], ["--ci"]])
def test_two_clones_of_a_pulled_folder(office, run, tmp_path, options):
    office.editor.push({"a.md": "one"})
    run("pull", tmp_path / "first")
    clone = shutil.copytree(tmp_path / "first", tmp_path / "clone")
    run("push", write(tmp_path / "first", {"members/a.md": "two"}), *options)
    run("push", write(clone, {"members/a.md": "three"}), *options, fails=not options)


def test_pruning_part_of_a_pulled_folder_spares_the_rest(office, run, tmp_path):
    folder = write(tmp_path / "all", {"x/a.md": "a", "y/b.md": "b", "t/c.md": file("c", "team:payments")})
    run("push", folder)
    run("pull", folder)
    assert "y/b.md" in run("push", folder / "x", "--prune", fails=True).stderr
    run("push", folder / "t", "--prune")
    assert office.member.text("b") == "b"


def test_a_pulled_file_keeps_its_name_field(office, run, tmp_path):
    folder = write(tmp_path / "all", {"01.md": file("one", header="name: a\n")})
    run("push", folder)
    save(office.admin, "a", "two")
    run("pull", folder, "--force")
    assert "0 changes, 1 unchanged" in run("push", folder, "--prune").stderr


def test_a_pull_keeps_private_prompts_out_of_git(office, run, tmp_path):
    office.editor.push({"a.md": "a", "hush.md": file("one", "me")})
    run("pull", tmp_path / "all")
    assert "hush" not in (tmp_path / "all/.cuecard-base.json").read_text()
    assert (tmp_path / "all/me/.gitignore").read_text() == "*\n"
    save(office.editor, "hush", file("two", "me"))
    assert run("pull", tmp_path / "all").stdout == "updated\tme/hush.md\n"


def test_a_member_who_pushes_a_shared_name_is_told_to_propose(office):
    office.editor.push({"a.md": "one"})
    assert "send `propose`" in office.member.push({"a.md": "two"}, 403)["detail"]


def test_a_members_pulled_folder_can_follow_its_own_approved_proposal(office, cuecard, tmp_path):
    office.editor.push({"a.md": "one"})
    run = office.member.runner(cuecard)
    run("pull", tmp_path / "all")
    for number, text in enumerate(("two", "three"), 1):
        run("propose", write(tmp_path / "all", {"members/a.md": text}))
        office.editor.post(f"/proposals/{number}/approve")
    assert office.payer.text("a") == "three"
