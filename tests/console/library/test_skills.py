"""Browsing, writing, uploading and downloading skills."""

import html
import io
import re
import zipfile

import pytest
import yaml

from cuecard.skills.front_matter import SkillText
from cuecard.skills.skill import digest_of
from tests.console.acme import ADMIN, EDITOR, MEMBER
from tests.console.test_pages import news, value_of, words
from tests.skills.support import PNG, as_bytes, main_file, private_key, publish, sample, zipped

PAGE = "<script>alert(1)</script>"


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin", teams=["Payments"])


def unzipped(reply):
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    return {
        each.filename.partition("/")[2]: (archive.read(each), bool(each.external_attr >> 16 & 0o100))
        for each in archive.infolist()
    }


def form_of(client, name="pdf", **query):
    """What a browser would send from the editor, untouched."""
    page = re.sub(
        "<template>.*</template>", "", client.get("/editor", params={"name": name, **query}).text, flags=re.S
    )
    form = {"audience": "members", "decision": "release", "file": []}
    for key, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page):
        form[key] = [*form[key], html.unescape(value)] if key == "file" else html.unescape(value)
    for key, value in re.findall(r'<textarea [^>]*name="(\w+)"[^>]*>\n?(.*?)</textarea>', page, re.S):
        form[key] = html.unescape(value).replace("\r\n", "\n")
    return form


def with_open(client, form, path, change):
    chosen = next(each for each in form["file"] if each.endswith(path))
    box = client.post("/editor/skill/open", data={"chosen": chosen})
    text = html.unescape(re.search(r">\n([^<]*)</textarea>", box.text)[1]).replace("\r\n", "\n")
    fields = {"open.file": chosen, "open.path": path, "open.mode": chosen[:3], "open.text": change(text)}
    return form | fields | {"file": [each for each in form["file"] if each != chosen]}


def save(client, form, **more):
    return client.post("/editor/skill/save", data=form | more)


def test_a_skill_is_listed_found_and_browsed_by_those_who_get_it(site, admin, visit):
    token = site.token(ADMIN)
    publish(site, token, sample() | {"hidden.md": "a\u202eb"}, "team:Payments")
    site.push(token, {"plain.md": "Text"})
    assert re.search("pdf Skill ?Fills in PDF forms", words(admin.get("/?q=forms")))
    listed = words(admin.get("/?view=skill"))
    assert "pdf" in listed and "plain" not in listed
    assert re.search("6 files.*scripts/fill.shCan run.*Fill the form", words(admin.get("/library/pdf")))
    assert "a⟨U+202E⟩b" in words(admin.get("/library/pdf?path=hidden.md"))
    assert "data:image/png;base64," in html.unescape(admin.get("/library/pdf?path=assets/logo.png").text)
    assert admin.get("/library/pdf?path=nothing").status_code == 404
    member = visit(MEMBER, role="member")
    for page in ("", "/file", "/zip", "/zip?version=1", "/zip?app=claude.ai"):
        assert member.get(f"/library/pdf{page}").status_code == 404


@pytest.mark.parametrize("path", ["page.html", "logo.svg", "été;x.xhtml"])
def test_a_bundled_page_is_never_served_as_one(site, admin, path):
    publish(site, site.token(ADMIN), {"SKILL.md": main_file(), path: PAGE})
    shown = admin.get("/library/pdf", params={"path": path})
    assert PAGE in html.unescape(shown.text) and PAGE not in shown.text and "data:image" not in shown.text
    reply = admin.get("/library/pdf/file", params={"path": path})
    assert reply.text == PAGE and reply.headers["content-type"] == "application/octet-stream"
    assert reply.headers["content-disposition"].startswith("attachment;")
    assert reply.headers["x-content-type-options"] == "nosniff"
    assert reply.headers["content-security-policy"].startswith("sandbox")


@pytest.mark.parametrize("view", ["form", "file"])
def test_an_edit_changes_only_what_was_typed(site, admin, view):
    main = "\ufeff" + main_file(more="# why\nversion: 2\n").replace("\n", "\r\n")
    files = sample() | {"SKILL.md": main}
    publish(site, site.token(ADMIN), files)
    before, form = unzipped(admin.get("/library/pdf/zip")), form_of(admin, view=view)
    untouched = with_open(admin, form, "notes/été #1.md", str)
    assert "nothing to save" in words(save(admin, untouched, decision=""))

    form = with_open(admin, form, "notes/été #1.md", lambda text: text + "\nthree")
    form["file"] = [each for each in form["file"] if not each.endswith("empty")]
    form["text"] += "Then sign it.\n"
    added = admin.post(
        "/editor/skill/files", data={"folder": "assets/"}, files={"files": ("second.png", PNG + b"2")}
    )
    form["file"].append(value_of(added, "file"))
    assert "4 files differ" in words(save(admin, form, decision=""))
    assert "version 2 of pdf" in news(save(admin, form))
    del before["notes/empty"]
    assert unzipped(admin.get("/library/pdf/zip")) == before | {
        "SKILL.md": (f"{main}Then sign it.\r\n".encode(), False),
        "notes/été #1.md": (b"one\r\ntwo\r\nthree", False),
        "assets/second.png": (PNG + b"2", False),
    }
    compared = words(admin.get("/library/pdf/compare"))
    assert "notes/empty removed" in compared and digest_of(PNG) not in compared


@pytest.mark.parametrize(
    "head",
    [
        "",
        "---\nname: a\n---\n",
        "---\ndescription: >\n  Folded\n\n  twice\n# kept\nname: a\n---\n",
        "---\r\ndescription: Use when: asked\r\nname: a\r\n---\r\n",
        '---\n{"name": "a", "description": "Flow"}\n---\n',
    ],
)
@pytest.mark.parametrize("description", ["Plain", "no", "Two\n\nlines: # here", "0o17", "---"])
def test_setting_a_field_leaves_the_others(head, description):
    text = SkillText.parse(f"{head}Body\n")
    edited = text.with_field("description", description)
    assert SkillText.parse(edited.head + edited.body).fields == text.fields | {"description": description}
    assert edited.body == "Body\n" and (
        description != "Plain" or ("# kept" in edited.head) == ("# kept" in head)
    )


def test_a_members_new_skill_waits_for_review_and_can_be_revised(site, admin, visit):
    member = visit(MEMBER, role="member", name="Inês")
    form = {"new": "yes", "name": "notes", "description": "Use: for notes", "text": "For {{ user.name }}"}
    form |= {"personalised": "yes", "audience": "members"}
    form |= {"open.file": "", "open.path": "run.sh", "open.mode": "755", "open.text": "echo 1\r\n"}
    assert "Line 2: " in words(save(member, form, text="Hello\n{{ nobody }}"), 422)
    assert re.search("Ask for this.*Executable, added: run.sh", words(save(member, form)))
    assert "Sent for review" in news(save(member, form, decision="release"))
    news(admin.post("/review/1/reject", data={"note": "Say more"}))
    assert "Say more" in words(member.get("/editor?name=notes&proposal=1"))
    revised = form_of(member, "notes", proposal=1) | {"personalised": "yes"}
    news(save(member, revised, text=revised["text"] + ", in full"))
    news(admin.post("/review/2/approve"))
    assert site.text("notes", site.token(MEMBER)).startswith("For Inês, in full")
    files = unzipped(member.get("/library/notes/zip?app=claude.ai"))
    assert files["run.sh"] == (b"echo 1\n", True) and files["SKILL.md"][0].endswith(
        b"For In\xc3\xaas, in full"
    )


def test_a_conflict_shows_the_colleagues_files_and_an_edit_follows_a_rename(site, admin):
    publish(site, site.token(ADMIN), sample())
    form = form_of(admin) | {"text": "Mine"}
    publish(site, site.person(EDITOR, role="editor"), sample() | {"theirs.md": "New"}, force=True)
    news(admin.post("/library/pdf/rename", data={"new_name": "forms"}))
    conflict = save(admin, form)
    assert re.search(f"{EDITOR} changed forms.*theirs.md removed", words(conflict, 409))
    assert "version 3 of forms" in news(save(admin, form, seen=value_of(conflict, "seen")))
    assert "Move it" in words(save(admin, form_of(admin, "forms"), audience="team:Payments", decision=""))


def test_a_file_that_cannot_be_in_a_skill_is_refused_by_name(site, admin):
    publish(site, site.token(ADMIN), sample())
    for name, content in {".env": "A=1", "id.txt": private_key(), "skill.md": "Text", "a:b": "x"}.items():
        assert name in words(admin.post("/editor/skill/files", files={"files": (name, content)}), 422)
    form = form_of(admin) | {"open.file": "", "open.mode": "644", "open.text": "Text"}
    for path in ("../up.md", "notes/empty", "Notes/Empty", "SKILL.md"):
        assert path.partition("/")[0] in words(save(admin, form | {"open.path": path}), 422)
    assert "Give the new file a name" in words(save(admin, form | {"open.path": ""}), 422)
    picture = next(each for each in form["file"] if each.endswith(".png"))
    assert "is not text" in words(admin.post("/editor/skill/open", data={"chosen": picture}), 422)


def test_knowing_a_digest_opens_no_file(site, admin, visit):
    publish(site, site.token(ADMIN), {"SKILL.md": main_file(), "a.txt": "Payroll"}, "team:Payments")
    member, (listed,) = visit(MEMBER, role="member"), form_of(admin)["file"]
    form = {"name": "mine", "new": "yes", "description": "D", "text": "T", "file": listed, "chosen": listed}
    for route in ("open", "save"):
        assert "Payroll" not in words(member.post(f"/editor/skill/{route}", data=form), 404)


def test_a_zip_is_previewed_and_then_stored_whole(site, admin):
    def upload(files, **form):
        packed = {"files": ("pdf.zip", zipped(files, "pdf/"))}
        return admin.post("/editor/skill/upload", files=packed, data={"audience": "members"} | form)

    preview = upload(sample() | {".git/config": "x"})
    assert re.search(r"scripts/fill.sh.*Left out.*\.git.*5 files differ", words(preview))
    assert "Save pdf for yourself?" in words(upload(sample(), audience="me"))
    assert admin.get("/library/pdf").status_code == 404
    publish(site, site.token(ADMIN), {"SKILL.md": main_file(body="A colleague's")})
    again = upload(sample(), decision="release", plan=value_of(preview, "plan"))
    assert re.search("nothing was saved.*A colleague", words(again))
    news(upload(sample(), decision="release", plan=value_of(again, "plan")))
    assert unzipped(admin.get("/library/pdf/zip")) == {
        path: (as_bytes(content), path.endswith(".sh")) for path, content in sample().items()
    }
    assert "leaves the folder" in words(upload(sample() | {"../../x": "x"}), 422)


def test_the_zip_for_claude_ai_has_only_what_it_accepts(site, admin):
    token = site.token(ADMIN)
    main = "---\nname: pdf\ndescription: Fills <form> tags\nversion: 2\nlicense: MIT\n---\nBody"
    publish(site, token, {"SKILL.md": main})
    _, head, body = (
        unzipped(admin.get("/library/pdf/zip?app=claude.ai"))["SKILL.md"][0].decode().split("---\n")
    )
    assert yaml.safe_load(head) == {"name": "pdf", "description": "Fills ‹form› tags", "license": "MIT"}
    assert body == "Body"
    publish(site, token, {"SKILL.md": main_file("claude-tips")})
    page = words(admin.get("/library/claude-tips"))
    assert "takes no skill with “claude”" in page and "Zip for claude.ai" not in page
