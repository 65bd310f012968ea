"""A library with two versions of a prompt and a proposal for a third, and rows for the shared test worlds."""

import json

from cuecard.evaluation import budget, comparisons
from cuecard.evaluation.cases import KeptCase, keep_case
from cuecard.evaluation.settings import ModelSettings, set_model
from cuecard.feedback.sending import send_feedback
from cuecard.feedback.tables import feedback
from cuecard.model.comparison import Answer, AnswerComparison, AnswerPair
from cuecard.model.judge import Preference

ADA, ED, MAX = "ada@example.com", "ed@example.com", "max@example.com"
KEY = "sk-zz-secret"


def text(words, audience="members"):
    header = f"audience: {audience}\narguments:\n  - name: problem"
    return f"---\n{header}\n---\n{words} for {{{{ user.name }}}}: {{{{ problem }}}}\n"


class Team:
    """Ada is an admin, Ed an editor, and Max a member in Support."""

    def __init__(self, site):
        self.site = site
        self.ada = site.person(ADA, name="Ada Admin", role="admin")
        self.ed = site.person(ED, name="Ed Editor", role="editor")
        self.max = site.person(MAX, name="Max Member", role="member", teams=["Support"])
        site.push(self.ed, {"triage.md": text("Find the cause")})

    def call(self, token, method, path, status=None, **body):
        reply = self.site.rest(method, path, token, **{"json" if method != "GET" else "params": body or None})
        assert reply.status_code == status if status else reply.is_success, reply.text
        return reply.json() if reply.content else None

    def use_model(self, model, **more):
        return self.call(
            self.ada, "PUT", "/model", api=model.api, url=model.url, name="small", key=KEY, **more
        )

    def propose(self):
        return self.site.push(self.max, {"triage.md": text("Be brief")}, propose=True, force=True)["proposal"]


def events(reply):
    assert reply.status_code == 200, reply.text
    return [json.loads(line) for line in reply.text.splitlines() if line]


def add_evaluation(admin, tx, vault, name, proposal, mark, version=1):
    """Give every table a row, and return the note's id. The fetch guard refuses the model's address."""
    set_model(admin, tx, vault, ModelSettings("openai", "https://127.0.0.1/v1", f"model {mark}"), "key")
    budget.reserve(admin, tx, 10, 10)
    keep_case(admin, tx, KeptCase("usual", name, {"topic": mark}, {"contains": [mark]}, mark))
    answer = Answer(mark, [mark], 30, 0.5)
    pair = AnswerPair(f"case {mark}", {"topic": mark}, 1, mark, answer, answer, Preference("new", mark))
    comparisons.store(admin, tx, proposal, 0, mark, AnswerComparison([pair], 2, f"It failed {mark}"))
    send_feedback(admin, tx, [], name, False, f"It misses the logs {mark}", version)
    return tx.execute(feedback.select().filter_by(tenant=admin.tenant.slug)).first().id
