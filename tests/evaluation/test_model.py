"""The tenant's model, Run, kept cases and Compare answers, against a scripted model of each API."""

import json
from datetime import date

import pytest

from cuecard.evaluation.tables import model_spending, tenant_models
from tests.client.scripted_model import TOKENS, use
from tests.console.acme import visitor
from tests.evaluation.support import ED, KEY, MAX, Team, events, text
from tests.skills import support as skills
from tests.support.site import eventually, serving

both_apis = pytest.mark.parametrize("api", ["anthropic", "openai"])
DRAFT = {"name": "triage", "view": "file", "text": text("Draft"), "answer.problem": "disk full"}
CASE = {"name": "Disk", "arguments": {"problem": "disk full"}, "answer": {"contains": ["logs"]}}


def run(editor):
    return events(editor.post("/editor/run", data=DRAFT))


def spent(team):
    return team.call(team.ada, "GET", "/model")["spent_today"]


def test_with_no_model_no_button_shows(team, editor):
    number = team.propose()
    team.site.push(team.ed, {"triage.md": text("Two")})
    for path in ("/editor?name=triage", "/editor?kind=skill", f"/review/{number}", "/library/triage/compare"):
        reply = editor.get(path)
        assert reply.status_code == 200 and "data-run" not in reply.text
    assert "has no model" in editor.post("/editor/run", data=DRAFT).text


def test_a_text_that_cannot_run_is_explained_as_the_editor_shows_it(team, editor, model):
    team.use_model(model)
    form = {"name": "triage", "title": "Triage", "text": "Fine\n{{ nope }}"}
    assert "Line 2: There is no question named nope" in editor.post("/editor/run", data=form).text
    greeting = events(editor.post("/editor/run", data=form | {"text": "--- assistant ---\nHello"}))
    assert "leaves the model nothing to answer" in greeting[-1]["error"]
    assert model.requests == []


@both_apis
def test_a_run_and_each_way_that_it_fails(team, editor, model):
    team.use_model(model)
    editor.get("/editor?name=triage")
    editor.post("/editor/preview", data=DRAFT)
    assert model.requests == []

    model.answers("Half", then="overload")
    model.answers("<b>Hi</b>")
    *_, wait, first, second, done = run(editor)
    assert "busy" in wait["wait"] and first["text"] + second["text"] == "<b>Hi</b>"
    assert done["done"].startswith(f"small: {TOKENS} tokens")
    assert "Draft for Ed Editor: disk full" in str(model.requests[0]) and "tools" not in model.requests[0]
    assert model.stub.received[0].headers["authorization"] == f"Bearer {KEY}"

    model.answers("Well", stop="refusal")
    assert run(editor)[-1] == {"error": "The model declined to answer: Not that"}
    model.answers("Half", then="drop")
    assert "sent a broken reply" in run(editor)[-1]["error"]
    model.answers("Half", then="close")
    assert "cut off" in run(editor)[-1]["error"]
    before = spent(team)
    model.refuses(529, "Overloaded", times=3)
    assert run(editor)[-1] == {"error": "The model did not answer: Overloaded"}
    assert spent(team) == before

    model.answers(use("edit_document", doc_id="a.md", old_str="a", new_str="b"))
    model.answers("Fine")
    run(editor)
    assert "There is no tool named edit_document" in str(model.requests[-1])


@pytest.mark.both_databases
def test_the_budget_stops_runs_until_the_next_day(team, editor, model, site):
    site.edit(ED, role="admin")  # who may use all of it
    team.use_model(model, daily_tokens=100)
    model.says("One", "Two", "Three")
    assert (
        "Too little" in events(editor.post("/editor/run", data=DRAFT | {"text": "Long " * 100}))[-1]["error"]
    )
    assert "done" in run(editor)[-1] and "done" in run(editor)[-1]
    assert "budget of 100 tokens" in run(editor)[-1]["error"]
    assert (len(model.requests), spent(team)) == (2, 2 * TOKENS)
    with site.database.write("default") as tx:
        tx.execute(tenant_models.update().values(day=tx.execute(tenant_models.select()).one().day.min))
    assert "done" in run(editor)[-1] and spent(team) == TOKENS


@pytest.mark.both_databases
def test_one_person_gets_only_a_share_of_the_budget(team, editor, model, site):
    team.use_model(model, daily_tokens=400)
    model.says("One", "Two", "Three", "Four")
    with visitor(site, MAX) as member:
        assert "done" in run(member)[-1] and "done" in run(member)[-1]
        assert "your share of today's budget, which is 100 tokens" in run(member)[-1].get("error", "")
        assert "done" in run(editor)[-1] and spent(team) == 3 * TOKENS
        with site.database.write("default") as tx:
            tx.execute(model_spending.update().values(day=date.min))
        assert "done" in run(member)[-1]


def test_a_slow_model_holds_up_nothing_and_stops_with_the_browser(team, editor, model, site, monkeypatch):
    team.use_model(model)
    for _ in range(3):
        model.answers("Thinking", then="hang")
    with (
        editor.stream("POST", "/editor/run", data=DRAFT) as first,
        editor.stream("POST", "/editor/run", data=DRAFT) as second,
    ):
        lines = [each.iter_lines() for each in (first, second)]
        assert [json.loads(next(each)) for each in lines] == [{"text": "Thin"}] * 2
        assert "2 runs under way" in run(editor)[-1]["error"]
        assert spent(team) > 16_000
        site.push(team.ed, {"other.md": "Writes go on"})
    eventually(lambda: 0 < spent(team) < 200)
    monkeypatch.setattr("cuecard.evaluation.tenant_model.REQUEST_SECONDS", 0.3)
    assert "took over the limit of 0.3 seconds" in run(editor)[-1]["error"]


def test_the_key_is_never_shown_or_sent_elsewhere(team, model, site):
    assert KEY not in str(team.use_model(model))
    same = {"api": model.api, "url": model.url, "name": "other"}
    team.call(team.ada, "PUT", "/model", **same)
    moved = team.call(team.ada, "PUT", "/model", 422, **same | {"url": f"{model.url}/elsewhere"})
    assert "Give the key again" in moved["detail"]
    with site.database.read() as tx:
        sealed = tx.execute(tenant_models.select()).one().sealed_key
    assert KEY not in sealed and site.issuer.vault.unseal(sealed) == KEY
    assert KEY not in str([team.call(team.ada, "GET", path) for path in ("/model", "/audit")])


def test_the_address_is_held_to_the_fetch_guard(settings, model):
    with serving(settings) as site:
        team = Team(site)
        team.use_model(model)
        with visitor(site, ED) as editor:
            assert "CUECARD_FETCH_ALLOWED" in run(editor)[-1]["error"]
        assert (model.requests, spent(team)) == ([], 0)


def test_a_skill_runs_with_its_files(team, editor, model):
    team.use_model(model)
    form = {"name": "forms", "description": "Fills forms", "text": "Read notes.md", "new": "yes"}
    form |= {"open.file": "", "open.path": "notes.md", "open.mode": "644", "open.text": "Use blue ink"}
    assert "Type a request" in editor.post("/editor/skill/run", data=form).text
    model.answers(use("get_skill", name="forms", path="notes.md"))
    model.answers("In blue")
    done = events(editor.post("/editor/skill/run", data=form | {"answer.input": "Fill this"}))[-1]["done"]
    assert done.endswith("It read notes.md.")
    assert all(each in str(model.requests[1]) for each in ("Read notes.md", "Fill this", "Use blue ink"))


def test_each_version_of_a_skill_reads_its_own_files(team, editor, model, site):
    team.use_model(model)
    for ink in ("blue", "red"):
        skills.publish(site, team.ed, {"SKILL.md": skills.main_file(), "ink.txt": f"Use {ink}"}, force=True)
        model.answers(use("get_skill", path="ink.txt"))
        model.answers("Done")
    team.call(team.ed, "POST", "/prompts/pdf/cases", name="Fill", arguments={"input": "Fill this"})
    drawn = events(editor.post("/library/pdf/answers?old=1&new=2"))[-2]["html"]
    assert "no checks or rubric" in drawn
    assert "Use blue" in str(model.requests[1]) and "Use red" in str(model.requests[3])


@pytest.mark.both_databases
def test_a_comparison_stays_with_the_proposal_and_holds_nobodys_record(team, editor, model, site):
    team.use_model(model)
    url = f"/review/{team.propose()}"
    assert "no kept cases" in editor.post(f"{url}/answers").text
    team.call(team.ed, "POST", "/prompts/triage/cases", **CASE, rubric="Is specific")
    model.says("Read the logs", "<script>x</script>\0", "Verdict: A", "Verdict: B")
    drawn = events(editor.post(f"{url}/answers"))[-2]["html"]
    assert "Before is better" in drawn and "too small a difference" in drawn and "<script>" not in drawn
    assert "Be brief for Test User: disk full" in str(model.requests[1]) and "Ed " not in str(model.requests)

    model.says("One", "One")
    model.refuses(500, "Down", times=3)
    assert "stopped after 1 of 3 runs" in events(editor.post(f"{url}/answers?repeat=3"))[-2]["html"]
    team.call(team.ed, "POST", "/proposals/1/reject", note="No")
    assert "stay as they are" in editor.post(f"{url}/answers").text
    assert "Fill in problem" in editor.post("/editor/cases", data=DRAFT | {"answer.problem": ""}).text
    with visitor(site, MAX) as author:
        assert "Read the logs" not in author.get(url).text
    team.call(team.ada, "DELETE", f"/people/{ED}")
    team.call(team.ada, "DELETE", "/model")
    [stored] = team.call(team.ada, "GET", "/proposals/1/answers")["items"]
    assert stored["by"] == "erased@erased.invalid"
    assert stored["comparison"]["pairs"][0]["old"]["text"] == "Read the logs"


def test_kept_cases_follow_a_rename_and_run_in_eval(team, model, site, cuecard, tmp_path, monkeypatch):
    team.call(team.ed, "POST", "/prompts/triage/cases", **CASE)
    team.call(team.ed, "POST", "/prompts/triage/cases", 409, **CASE)
    team.call(team.ed, "POST", "/prompts/triage/cases", 422, name="Bad", answer={"matches": ["("]})
    site.push(team.ed, {"triage.md": text("Two")})
    team.call(team.ed, "POST", "/prompts/triage/rename", new_name="diagnose")
    path = tmp_path / "cases.json"
    path.write_bytes(site.rest("GET", "/prompts/diagnose/cases", team.ed).content)
    for name, value in model.environment.items():
        monkeypatch.setenv(name, value)
    model.says("No idea", "See the logs")
    result = cuecard("eval", path, "--compare", "1", "released", "--url", site.url, "--token", team.ed)
    assert "old: 0 of 1 passed, 30 tokens" in result.stdout and "new: 1 of 1 passed" in result.stdout
    assert "Find the cause" in str(model.requests[0]) and "Two for" in str(model.requests[1])


def test_a_private_prompts_cases_are_its_owners(team, site):
    site.push(team.max, {"zzdiary.md": text("Mine", "me")})
    team.call(team.max, "POST", "/prompts/zzdiary/cases", **CASE)
    team.call(team.ada, "GET", "/prompts/zzdiary/cases", 404)
    assert "zzdiary" not in str(team.call(team.ada, "GET", "/audit"))
    team.call(team.ada, "DELETE", f"/people/{MAX}")
