"""An old CI job that is run again undoes nothing, and a large push that is repeated sends nothing."""

import json
import os
import shutil
import subprocess

import pytest

from cuecard.cli.publish import push_pull
from cuecard.library import records
from cuecard.library.actions.push_pull.settled import SettledFiles
from cuecard.library.tables import sightings
from tests.library.support import file, write


class Repository:
    def __init__(self, folder, run):
        self.folder, self.run, self.time = folder / "origin", run, 1_700_000_000
        self.folder.mkdir()
        self.git("init")

    def git(self, *arguments, folder=None):
        env = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": f"{self.time} +0000"}
        command = ["git", "-c", "user.name=Eli", "-c", "user.email=eli@example.com", *map(str, arguments)]
        done = subprocess.run(command, cwd=folder or self.folder, env=env, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, files, later=60):
        self.time += later
        write(self.folder / "prompts", files)
        self.git("add", ".")
        self.git("commit", "-m", "Edit")
        return self.git("rev-parse", "HEAD")

    def job(self, commit, *options, **expected):
        """Push from a new checkout of one commit, with no history, as a runner does."""
        checkout = self.folder.with_name("checkout")
        shutil.rmtree(checkout, ignore_errors=True)
        self.git("init", checkout)
        self.git("fetch", "--depth=1", self.folder, commit, folder=checkout)
        self.git("checkout", commit, folder=checkout)
        return self.run("push", checkout / "prompts", "--ci", "--add", "--prune", *options, **expected)


def test_old_jobs_are_refused_and_a_revert_is_not(office, run, tmp_path):
    repository = Repository(tmp_path, run)
    first = repository.commit({"a.md": "one"})
    repository.job(first)
    cancelled = repository.commit({"a.md": "two"})
    repository.commit({"a.md": "three"})
    newest = repository.commit({"b.md": "b"})
    repository.job(newest)
    for commit in (first, cancelled):
        assert "newer commit" in repository.job(commit, fails=True).stderr
    assert (office.member.text("a"), office.member.text("b")) == ("three", "b")
    assert "0 changes" in repository.job(newest).stderr

    repository.git("revert", "--no-commit", f"{first}..")
    repository.job(repository.commit({}, later=-3600))  # by someone whose clock is slow
    assert (office.member.text("a"), office.member.text("b")) == ("one", None)
    repository.job(newest, fails=True)
    repository.job(newest, "--force")
    assert office.member.text("b") == "b"


@pytest.mark.both_databases
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_commit_id_in_the_message_is_enough(office, upgraded):
    def job(digit, files, status=200):
        return office.editor.push(files, status, add=True, prune=True, message=f"Commit {digit * 40}")

    job("1", {"a.md": "one"})
    job("2", {"a.md": "two", "b.md": "b"})
    if upgraded:  # 0.1.0 remembered no message
        with office.site.operating() as (_, tx):
            tx.execute(sightings.delete().where(sightings.c.number < 100))
    assert job("1", {"a.md": "one"}, 409)["code"] == "older_commit"
    job("2", {"a.md": "two", "b.md": "b"})
    job("3", {"a.md": "one"})
    job("4", {"a.md": "one"})
    job("5", {"a.md": "five"})
    for digit in "34":
        job(digit, {"a.md": "one"}, 409)


@pytest.mark.both_databases
def test_a_large_push_is_sent_again_only_if_something_has_changed(office, run, tmp_path, monkeypatch):
    sent, post = [], push_pull._post
    monkeypatch.setattr(push_pull, "_post", lambda *arguments: sent.append(1) or post(*arguments))
    folder = write(tmp_path / "all", {f"p{number}.md": "text" for number in range(100)})
    run("push", folder, "--prune")
    office.member.push({"mine.md": file("mine", "me")})
    assert "0 changes, 100 unchanged" in run("push", folder, "--prune").stderr
    assert len(sent) == 1
    assert "1 change," in run("push", write(folder, {"p0.md": "edited"}), "--prune").stderr
    office.admin.push({"p1.md": "theirs"}, force=True)
    assert "-theirs" in run("push", folder, "--prune", fails=True).stderr


@pytest.mark.both_databases
def test_a_large_push_reads_only_the_files_that_differ(office, run, tmp_path, monkeypatch):
    files = {f"all/p{number}.md": '{% include "_tone" %}' for number in range(100)} | {"_tone.md": "Kind"}
    folder = write(tmp_path / "library", files)
    run("push", folder)
    read, parse = [], records.parse_item
    monkeypatch.setattr(records, "parse_item", lambda text, path: read.append(path) or parse(text, path))
    write(folder, {"all/p0.md": "edited"})
    (folder / "all/p1.md").unlink()
    quick = run("push", folder, "--prune", "--dry-run", "--json").stdout
    assert "all/p0.md" in read and "all/p2.md" not in read
    with monkeypatch.context() as patch:
        patch.setattr(SettledFiles, "find", lambda self: {})
        whole = run("push", folder, "--prune", "--dry-run", "--json").stdout
    assert json.loads(quick) | {"plan": ""} == json.loads(whole) | {"plan": ""}
    assert "2 changes, 99 unchanged" in run("push", folder, "--prune").stderr

    write(folder, {"twin.md": "---\nname: p2\n---\nOther"})
    assert "all/p2.md is also p2" in run("push", folder, fails=True).stderr
    (folder / "twin.md").unlink()
    (folder / "_tone.md").unlink()
    assert "all/p2.md:1" in run("push", folder, "--prune", fails=True).stderr
