"""A pull removes or overwrites a file only when this library has replaced that very text."""

import json
from contextlib import contextmanager

import pytest

from cuecard.cli.publish import pulling
from cuecard.settings import Settings
from tests.library.support import Person, file, write
from tests.support.site import environment, serving

KEY = "k" * 32


def skill(text):
    return {"members/kit/SKILL.md": f"---\nname: kit\ndescription: A kit\n---\n{text}"}


def texts(folder):
    paths = (each.relative_to(folder) for each in folder.rglob("*.md"))
    return {str(each): (folder / each).read_text() for each in paths if not str(each).startswith(".")}


def as_released(folder):
    """Make the folder's record what 0.1.0 wrote, which names no library."""
    record = folder / ".cuecard-base.json"
    saved = json.loads(record.read_text())
    record.write_text(json.dumps({"origin": saved["origin"], "bases": saved["bases"]}))


@contextmanager
def install(home):
    with serving(Settings(home=home, database_url=None, secret_key=KEY)) as site:
        yield site


@pytest.mark.slow
def test_a_pull_after_a_restore_keeps_the_only_copies(cuecard, tmp_path):
    folder, backup = tmp_path / "all", tmp_path / "backup.gz"
    with install(tmp_path / "old") as site:
        run = Person(site, "eli", role="editor").runner(cuecard)
        run("push", write(folder, {"members/a.md": "one", "me/p.md": file("one", "me")} | skill("one")))
        run("pull", folder)
        cuecard("backup", backup, env=environment(site.settings))
        work = {"members/a.md": "two", "members/new.md": "new", "members/kit/notes.md": "notes"}
        run("push", write(folder, work | {"me/p.md": file("two", "me"), "me/q.md": file("q", "me")}))
    before = texts(folder)
    cuecard("restore", backup, env={"CUECARD_HOME": str(tmp_path / "new"), "CUECARD_SECRET_KEY": KEY})
    with install(tmp_path / "new") as site:
        run = Person.existing(site, "eli").runner(cuecard)
        for _ in range(2):
            assert "Kept 5 files" in run("pull", folder).stderr
            assert texts(folder) == before
        run("pull", folder, "--force")
        [copies] = (folder / ".cuecard-replaced").glob("2*")
        assert texts(folder)["members/a.md"] == "one"
        assert texts(folder) | texts(copies) == before
        assert "2 changes, 3 unchanged" in run("push", folder).stderr


@pytest.mark.slow
@pytest.mark.parametrize("other", ["tenant", "install"])
def test_another_library_removes_and_overwrites_nothing(office, run, cuecard, tmp_path, other):
    folder = write(tmp_path / "all", {"a.md": "a", "b.md": "b", "p.md": file("p", "me")} | skill("kit"))
    run("push", folder)
    run("pull", folder)
    before = texts(folder)
    with install(tmp_path / "other") as elsewhere:
        site = office.site if other == "tenant" else elsewhere
        token = site.person("eli@example.com", "globex", role="editor")
        site.push(token, {"a.md": "theirs"})
        env = {"CUECARD_URL": site.url, "CUECARD_TOKEN": token}
        assert "another library" in cuecard("pull", folder, env=env, fails=True).stderr
        as_released(folder)
        cuecard("pull", folder, env=env)
    assert texts(folder) == before
    run("archive", "b")
    assert run("pull", folder).stdout == "removed\tb.md\n"


@pytest.mark.both_databases
@pytest.mark.parametrize("options", [[], ["--force"]])
def test_a_members_pull_leaves_what_they_cannot_read(office, run, cuecard, tmp_path, options):
    files = {
        "pay.md": file("pay", "team:payments"),
        "mine.md": file("mine", "me"),
        "t/own.md": file("t", "team:support"),
    }
    files |= {f"{name}.md": name for name in ("own", "hidden", "old", "plain")}
    folder = write(tmp_path / "all", files | skill("kit"))
    run("push", folder)
    run("pull", folder)
    for name in ("hidden", "kit"):
        office.admin.do("hide", name, audience="team:support")
    office.admin.push({"own.md": "newer", "plain.md": "newer"}, force=True)
    office.admin.do("archive", "old")
    expected = texts(folder) | {"plain.md": "newer"}
    del expected["old.md"]
    office.member.runner(cuecard)("pull", folder, *options)
    assert texts(folder) == expected
    assert run("pull", folder).stdout == "updated\town.md\n"
    assert "0 changes" in run("push", folder, "--prune").stderr


def test_nobody_learns_of_a_text_that_they_never_got(office):
    office.editor.push({"pay.md": file("pay", "team:payments"), "mine.md": file("mine", "me"), "a.md": "a"})
    asked = [
        {key: each[key] for key in ("name", "audience", "fingerprint")}
        for each in office.editor.get("/pull")["items"]
    ]
    for name in ("a", "mine", "pay"):
        office.editor.do("archive", name)
    seen = [
        each.post("/pull/fates", texts=asked)["fates"]
        for each in (office.editor, office.admin, office.member)
    ]
    assert seen == [["ended"] * 3, ["ended", None, "ended"], ["ended", None, None]]


def test_an_interrupted_pull_can_be_run_again(office, run, tmp_path, monkeypatch):
    folder, write_text = tmp_path / "all", pulling.write_text

    def full_disk(path, text):
        if path.name == "b.md":
            raise OSError(28, "No space left on device")
        write_text(path, text)

    for text in ("one", "two"):
        office.editor.push({"a.md": text, "b.md": text, "p.md": file(text, "me")})
        with monkeypatch.context() as patch:
            patch.setattr(pulling, "write_text", full_disk)
            run("pull", folder, fails=True)
        assert (folder / "me/.gitignore").exists()
    office.editor.push({"a.md": "three"})
    assert run("pull", folder).stdout == "updated\tmembers/a.md\nadded\tmembers/b.md\n"


@pytest.mark.parametrize(
    "path", ["members/updated.md", "members/removed.md", "members/added.md", "members/kit/notes.md"]
)
def test_an_edit_made_while_a_pull_runs_is_kept(office, run, tmp_path, monkeypatch, path):
    ours, folder, plan = tmp_path / "ours", tmp_path / "all", pulling.Pull.plan
    write(ours, {"members/updated.md": "One", "members/removed.md": "One", **skill("One")})
    run("push", ours)
    run("pull", folder)
    (ours / "members/removed.md").unlink()
    write(ours, {"members/updated.md": "Two", "members/added.md": "Two", **skill("Two")})
    run("push", ours, "--prune")

    def plan_then_edit(self, ask):
        plan(self, ask)
        (folder / path).write_text("Typed meanwhile")

    monkeypatch.setattr(pulling.Pull, "plan", plan_then_edit)
    assert "changed while" in run("pull", folder, fails=True).stderr
    assert (folder / path).read_text() == "Typed meanwhile"


def test_windows_keeps_a_skills_executable_bits(office, run, tmp_path, monkeypatch):
    linux, windows = tmp_path / "linux", tmp_path / "windows"
    write(linux, {**skill("One"), "members/kit/run": "true", "members/kit/sample.py": "#!/bin/python"})
    (linux / "members/kit/run").chmod(0o755)
    run("push", linux)
    with monkeypatch.context() as patch:
        patch.setattr("cuecard.skills.folder.HAS_EXECUTABLE_BIT", False)
        run("pull", windows)
        (windows / "members/kit/run").chmod(0o644)
        assert run("pull", windows).stdout == "" and "0 changes" in run("push", windows).stderr
        run("push", write(windows, {"members/kit/run": "false", "members/kit/new.sh": "#!/bin/sh"}))
    run("pull", linux)
    executable = {each.name for each in (linux / "members/kit").iterdir() if each.stat().st_mode & 0o100}
    assert executable == {"run", "new.sh"}


def test_an_audience_for_a_whole_pulled_folder_moves_nothing(office, run, tmp_path):
    run("push", write(tmp_path / "first", {"a.md": "a", "p.md": file("p", "me")} | skill("kit")))
    run("pull", folder := tmp_path / "all")
    assert "0 changes" in run("push", folder, "--audience", "public", "--add").stderr
    write(folder, {"me/new.md": "new"})
    assert "names no audience" in run("push", folder, "--audience", "public", fails=True).stderr
    run("push", folder / "me", "--audience", "me")
    assert (office.editor.text("new"), office.member.text("new")) == ("new", None)
