from tests.library.support import file


def edit(person, old, new, **options):
    return person.tool("edit_document", doc_id="guide.md", old_str=old, new_str=new, **options)


def test_an_edit_makes_a_version_and_reaches_the_prompts_that_embed_it(office):
    editor = office.editor
    editor.push({"documents/guide.md": "Be kind. Be brief.", "a.md": '{% include "guide.md" %}'})
    assert "2 times" in edit(editor, "Be", "Stay")
    assert "not in guide.md" in edit(editor, "rude", "x")
    assert "version 2" in edit(editor, "Be", "Stay", replace_all=True)
    assert (
        office.member.text("a")
        == office.member.tool("read_document", doc_id="guide.md")
        == "Stay kind. Stay brief."
    )


def test_a_members_edits_gather_in_one_proposal(office):
    office.editor.push({"documents/guide.md": "one two"})
    assert "proposal 1" in edit(office.member, "one", "1")
    assert "proposal 2" in edit(office.member, "two", "2")
    assert office.member.tool("read_document", doc_id="guide.md") == "one two"
    office.editor.post("/proposals/2/approve")
    assert office.payer.tool("read_document", doc_id="guide.md") == "1 2"


def test_an_edit_cannot_change_who_gets_a_document(office):
    office.member.push({"documents/guide.md": file("text", "me")})
    assert "version 2 for me" in edit(office.member, "text", "---\naudience: public\n---\nx")
    assert "audience: public" in office.member.tool("read_document", doc_id="guide.md")
    assert "Unknown document" in edit(office.admin, "x", "y")


def test_a_read_only_token_is_told_which_scope_to_ask_for(office):
    token = office.site.token(office.editor.email, scopes=["prompts:read"])
    call = {"name": "edit_document", "arguments": {"doc_id": "guide.md", "old_str": "a", "new_str": "b"}}
    reply = office.site.rpc("tools/call", call, token)
    assert reply.status_code == 403 and "insufficient_scope" in reply.headers["www-authenticate"]


def test_only_editors_fetch_a_numbered_version(office):
    for text in ("one", "two"):
        office.editor.push({"a.md": text})
    assert [office.editor.text(name) for name in ("a@1", "a@3", "a@99999999999")] == ["one", None, None]
    assert office.member.text("a@1") is None


def test_an_edit_does_not_drop_earlier_ones_that_have_gone_out_of_date(office):
    office.editor.push({"documents/guide.md": "one two three"})
    edit(office.member, "one", "1")
    edit(office.editor, "two", "2")
    assert "since your proposal 1" in edit(office.member, "three", "3")
    office.member.post("/proposals/1/reject")
    assert "proposal 2" in edit(office.member, "three", "3")


def test_undoing_every_proposed_edit_withdraws_the_proposal(office):
    office.editor.push({"documents/guide.md": "one two"})
    edit(office.member, "one", "1")
    office.member.do("replace", "guide.md", find="1", replace="one", dry_run=True)
    assert office.member.get("/proposals/1")["proposal"]["state"] == "open"
    assert "unchanged, at version 1" in edit(office.member, "1", "one")
    assert "withdrawn" in office.editor.post("/proposals/1/approve", 409)["detail"]


def test_the_tools_take_a_documents_uri(office):
    office.editor.push({"documents/guide.md": "one"})
    office.editor.tool("edit_document", doc_id="docs://guide.md", old_str="one", new_str="two")
    assert office.member.tool("read_document", doc_id="docs://guide.md") == "two"
