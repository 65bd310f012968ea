"""The chat in a real terminal, started as the manual shows."""

from tests.client.foreign import ESCAPE
from tests.client.scripted_model import use
from tests.client.terminal import running
from tests.manual.pages import examples

[COMMANDS] = examples("chat.md")
OWN_SERVER, ANY_URL, ANY_COMMAND = COMMANDS.splitlines()


def turns(request):
    return [(turn["role"], [block["text"] for block in turn["content"]]) for turn in request["messages"]]


def test_picking_and_rendering_with_no_key(foreign_url):
    with running(ANY_URL, MCP_URL=foreign_url) as terminal:
        terminal.shows("set ANTHROPIC_API_KEY")
        terminal.ready()
        terminal.type("/")
        terminal.shows("Tidy up a note note [tone]")
        terminal.shows(r"Repeat \x1b]0;owned")
        terminal.type("tdy\r")
        terminal.shows("> /tidy")
        terminal.press("Enter")
        terminal.shows("note:")
        terminal.shows("my report.md")
        terminal.press("Tab", "Enter")
        terminal.shows("plan.md, in a plain tone")
        terminal.shows("Not sent")

        terminal.ready()
        terminal.type("/tidy tone=warm m")
        terminal.shows("my report.md")
        terminal.press("Tab", "Enter")
        terminal.shows("my report.md, in a warm tone")

        terminal.enter("/tidy")
        terminal.shows("note:", times=2)
        terminal.press("C-c")
        terminal.shows("Stopped")
        terminal.enter("/echo")
        terminal.shows("text:")
        terminal.type("one")
        terminal.press("M-Enter")
        terminal.type("two\r")
        terminal.shows("[user]\none\ntwo")
        terminal.enter("/zzz")
        terminal.shows("There is no prompt /zzz")
        terminal.enter("/quit")
        terminal.shows("exited with 0")


def test_a_conversation_survives_every_failure(claude, in_examples):
    """Its server runs as a command, which Ctrl-C must spare."""
    with running(ANY_COMMAND) as terminal:
        claude.refuses(429, "Slow down", times=3)
        terminal.enter("First")
        terminal.shows("rate limit was reached: Slow down")
        claude.answers("Half an ans", then="drop")
        terminal.enter("/retry")
        terminal.shows("Half an ans\nError: The connection")
        claude.answers("Thinking for ever", then="hang")
        terminal.enter("/retry")
        terminal.shows("Thinking for ever")
        terminal.press("C-c")
        terminal.shows("Stopped")

        claude.answers(f"Safe{ESCAPE}")
        terminal.enter("/review go depth=1")
        terminal.shows(r"Safe\x1b]0;owned\x07\x1b[2J")
        [(role, (first, review))] = turns(claude.requests[-1])
        assert (role, first) == ("user", "First")
        assert "Go change in this conversation and list its top 1 " in review

        terminal.enter("/clear")
        terminal.shows("The conversation is empty")
        claude.answers("Free some space")
        terminal.enter("//tmp is full")
        terminal.shows("Free some space")
        assert turns(claude.requests[-1]) == [("user", ["/tmp is full"])]
        terminal.ready()
        terminal.press("C-d")
        terminal.shows("exited with 0")
        assert "Traceback" not in terminal.screen


def test_format_edits_a_document(site, claude):
    token = site.person("ada@example.com")
    site.push(
        token,
        {
            "documents/report.md": "Sales rose. Costs fell.",
            "documents/glossary.md": "Terms",
            "form-letter.md": "Dear",
        },
    )
    claude.answers(use("read_document", doc_id="report.md"))
    claude.answers(
        use("edit_document", doc_id="report.md", old_str="Costs fell.", new_str="Refused"),
        use("edit_document", doc_id="report.md", old_str="Sales rose. ", new_str="- Sales rose.\n- "),
    )
    claude.answers(use("read_document", doc_id="report.md"))
    claude.answers("It is now a list.")
    with running(OWN_SERVER, CUECARD_URL=site.url, CUECARD_TOKEN=token) as terminal:
        terminal.enter("/greeting")
        terminal.shows("How can I help you today?")
        terminal.ready()
        assert claude.requests == []

        terminal.type("/")
        terminal.shows("Rewrite one of your team's documents")
        terminal.type("form\r")
        terminal.shows("> /format")
        terminal.press("Enter")
        terminal.shows("doc_id:")
        terminal.shows("glossary.md")
        terminal.type("REP")
        terminal.hides("glossary.md")
        terminal.shows("report.md")
        terminal.press("Tab", "Enter", "y")  # The `y` is typed too early to count.
        terminal.shows("Run edit_document? [y/N]")
        terminal.press("Enter")
        terminal.shows("Run edit_document? [y/N]", times=2)
        terminal.type("y\r")
        terminal.shows("It is now a list.")
    assert [role for role, _ in turns(claude.requests[0])] == ["assistant", "user", "assistant", "user"]
    assert "<doc_id>report.md</doc_id>" in turns(claude.requests[0])[-1][1][0]
    read_back = claude.requests[-1]["messages"][-1]["content"][0]["content"][0]["text"]
    assert read_back == "- Sales rose.\n- Costs fell."
    versions = site.rest("GET", "/prompts/report.md/versions", token).json()["items"]
    assert len(versions) == 2


def test_a_pipe_is_refused(cuecard, foreign_url):
    assert "needs a terminal" in cuecard("chat", "--url", foreign_url, fails=True).stderr
