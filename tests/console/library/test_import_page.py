"""The Import page shows what each file becomes, and saves exactly what it showed."""

import re

import pytest

from tests.console.acme import ADMIN, EDITOR, MEMBER
from tests.console.test_pages import news, save, value_of, words


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin")


def send(client, files, **form):
    return client.post(
        "/import", files=[("files", each) for each in files.items()], data={"audience": "members"} | form
    )


def confirm(client, files, preview, **form):
    return send(client, files, confirmed="yes", seen=value_of(preview, "seen"), **form)


def labels(reply):
    return re.findall(r'class="tag[^"]*">([^<]*)', reply.text)


def test_each_file_is_shown_in_full_and_none_blocks_the_rest(site, admin):
    files = {
        "fix.md": "Fix issue #$1 with priority $2",
        "ci.md": "Use\n${{ secrets.TOKEN }}",
        "system.md": "Sum it up.",
        "障害報告.md": "報告",
        "shell.md": "$ARGUMENTS\n" + "".join(f"!`step{n}`\n" for n in range(7)),
        "typo.md": "---\narguments: [topic]\n---\n{{ topic }}\n{{ nobody }}",
        "use-one.md": '{% include "_gone" %}',
        "hidden.md": "<!-- lint -->\n---\naudience: me\n---\nMine",
        "team.md": "---\naudience: team:nobody\n---\nText",
        "Fix.txt": "Another",
    }
    preview = send(admin, files)
    said = words(preview)
    assert labels(preview) == ["New", "New", "Left out", "Left out", "New", *["Left out"] * 5]
    for expected in (
        "Read as: Claude Code command. New Asks for: arg1, arg2.",
        "Note on line 1: $1 is read as the first argument",
        "Fix issue #{{ arg1 }} with priority {{ arg2 }}",
        "Note on line 2: looks like a placeholder, kept as text: ${{ secrets.TOKEN }}",
        "Read as: Fabric pattern. Left out Give it a name",
        "!`step6`",
        "Line 5: Unknown variable nobody",
        "There is no snippet '_gone'",
        "looks like front matter",
        "The one from fix.md has this name too",
    ):
        assert expected in said

    choices = {"name.2": "Sum up", "name.3": "incident", "name.9": "other", "leave_out": "4"}
    again = confirm(admin, files, preview, **choices)
    assert "Nothing was imported" in words(again) and "Import 5 items" in words(again)
    token = site.token(ADMIN)
    assert site.text("ci", token) is None
    news(confirm(admin, files, again, **choices))
    assert [site.text(name, token) for name in ("ci", "sum-up", "incident", "other", "shell", "hidden")] == [
        "Use\n${{ secrets.TOKEN }}",
        "Sum it up.",
        "報告",
        "Another",
        None,
        None,
    ]
    assert "障害報告" in words(admin.get("/library/incident"))
    assert "Already here" in labels(confirm(admin, files, again, **choices))


def test_a_colleagues_prompt_is_not_overwritten_unseen(site, admin, visit):
    files, editor = {"reply.md": "Mine"}, visit(EDITOR, role="editor")
    preview = send(admin, files)
    news(save(editor, "reply", "Theirs"))
    again = confirm(admin, files, preview)
    assert (labels(preview), labels(again)) == (["New"], ["Replaces version 1"])
    assert site.text("reply", site.token(ADMIN)) == "Theirs"
    news(confirm(admin, files, again))
    assert site.text("reply", site.token(ADMIN)) == "Mine"


def test_only_what_is_new_is_called_new(admin, visit):
    member = visit(MEMBER, role="member", teams=["Risk"])
    for name, audience in {"shared": "members", "old": "members", "risky": "team:Risk"}.items():
        news(save(admin, name, "Text", audience))
    news(admin.post("/library/old/archive"))
    assert labels(send(member, {"shared.md": "B"})) == ["Replaces the shared one", "Goes to review"]
    assert labels(send(member, {"shared.md": "B"}, audience="me")) == ["Hides the shared one from you"]
    assert labels(send(admin, {"shared.md": "B"}, audience="team:Risk")) == ["Replaces the shared one"]
    assert labels(send(admin, {"risky.md": "B"})) == ["Adds to an existing prompt"]
    archived = send(admin, {"old.md": "B", "fresh.md": "B"})
    assert labels(archived) == ["Left out", "New"] and "old is archived. Give this another" in words(archived)


def test_a_snippet_that_would_break_a_prompt_is_left_out_alone(admin):
    news(save(admin, "_style", "Be brief."))
    news(save(admin, "use-one", '{% include "_style" %}'))
    preview = send(admin, {"_style.md": "---\ntemplate: true\n---\n{{ topic }}", "fresh.md": "B"})
    assert labels(preview) == ["Left out", "New"]
    assert "use-one" in words(preview) and "use-one.md" not in words(preview)


def test_a_skill_file_becomes_a_skill_byte_for_byte(site, admin):
    token = site.token(ADMIN)
    text = "---\r\nname: pdf\r\ndescription: Forms\r\nallowed-tools: Bash\r\n---\r\nFill $1 {{ in }}.\r\n"
    files = {"SKILL.md": text}
    preview = send(admin, files)
    assert labels(preview) == ["New"]
    assert "Read as: Skill" in words(preview) and "Can run on people’s computers" in words(preview)
    assert "single hyphens" in words(send(admin, files, **{"name.0": "a" * 62 + "_b", "format": "skill"}))
    confirm(admin, files, preview)
    assert site.rest("GET", "/skills/pdf/file", token).content == text.encode()
    assert labels(send(admin, files)) == ["Already here"]

    assert labels(send(admin, {"SKILL.md": "No name"})) == ["Left out"]
    own = {"SKILL.md": "---\ndescription: Mine\nmetadata: {cuecard-audience: me}\n---\nText"}
    confirm(admin, own, send(admin, own, **{"name.0": "My notes"}), **{"name.0": "My notes"})
    assert site.rest("GET", "/skills/my-notes", token).json()["audience"] == "me"


def test_a_pruned_name_is_not_called_new(site, admin):
    token = site.token(ADMIN)
    site.push(token, {"old.md": "One", "kept.md": "One"})
    site.push(token, {"kept.md": "One"}, prune=True)
    assert labels(send(admin, {"old.md": "Two"})) == ["Brings back an archived prompt"]
