import anyio
import pytest

from cuecard.client import Client
from cuecard.errors import CuecardError
from cuecard.model.api import ModelEndpoint, ModelRequest
from cuecard.model.client import Model
from cuecard.model.conversation import Conversation
from tests.client.foreign import notebook
from tests.client.scripted_model import TOKENS, ScriptedModel, thought, use

pytestmark = pytest.mark.anyio
WRITE = use("write", note="plan.md", text="new")
READ = use("notes_read", note="plan.md")
HELLO = ModelRequest([{"role": "user", "content": [{"type": "text", "text": "Hi"}]}])
both_apis = pytest.mark.parametrize("api", ["anthropic", "openai"])


class Person:
    def __init__(self):
        self.agrees, self.asked, self.text = False, [], ""
        self.scope = None

    def on_text(self, text):
        self.text += text

    def on_call(self, call):
        pass

    async def allows(self, call):
        self.asked.append(call.name)
        if self.scope:
            self.scope.cancel()
            await anyio.sleep_forever()
        return self.agrees


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def api():
    return "anthropic"


@pytest.fixture
def claude(stub, api, monkeypatch):
    monkeypatch.setattr("cuecard.model.client.FIRST_WAIT_SECONDS", 0)
    return ScriptedModel(stub, api)


@pytest.fixture
def waits():
    return []


@pytest.fixture
def model(claude, waits):
    return Model(ModelEndpoint(claude.api, claude.url, "scripted", "sk-secret"), waits.append)


@pytest.fixture
async def client(notes):
    async with Client(notebook(notes)) as connected:
        yield connected


@pytest.fixture
def conversation(client, person):
    started = Conversation(client, person, max_rounds=2)
    started.say("Go")
    return started


@pytest.fixture
def respond(conversation, model):
    return lambda: conversation.respond(model)


def results(request):
    return [(block["content"][0]["text"], block["is_error"]) for block in request["messages"][-1]["content"]]


@pytest.mark.parametrize("agrees", [True, False])
async def test_only_writes_need_consent(claude, respond, person, notes, agrees):
    person.agrees = agrees
    claude.answers("Looking. ", READ, WRITE, use("invented"))
    claude.answers("Done")
    assert await respond() == "Done"
    assert (person.text, person.asked) == ("Looking. Done", ["write"])
    assert notes["plan.md"] == ("new" if agrees else "ship it")
    first, second = claude.requests
    assert [tool["name"] for tool in first["tools"]] == ["notes_read", "write"]
    assert first["system"] == "Notes live here."
    assert second["messages"][1]["content"][:2] == [
        {"type": "text", "text": "Looking. "},
        {"type": "tool_use", "id": "toolu_0_1", **READ},
    ]
    assert results(second) == [
        ("ship it", False),
        ("saved", False) if agrees else ("The user did not allow this call", True),
        ("There is no tool named invented", True),
    ]


async def test_the_loop_is_bounded(claude, respond):
    for _ in range(5):
        claude.answers(READ)
    with pytest.raises(CuecardError, match="limit of 2 rounds"):
        await respond()
    assert len(claude.requests) == 3


@both_apis
@pytest.mark.parametrize(
    ("ending", "says"),
    [
        ({"then": "close"}, "cut off"),
        ({"then": "drop"}, "connection"),
        ({"stop": "max_tokens"}, "length limit"),
    ],
)
async def test_an_unfinished_call_never_runs(claude, respond, person, ending, says):
    claude.answers(WRITE, **ending)
    with pytest.raises(CuecardError, match=says):
        await respond()
    claude.answers("Fine")
    assert await respond() == "Fine"
    assert person.asked == []
    assert claude.requests[0] == claude.requests[1]


async def test_a_brief_rate_limit_is_waited_out(claude, respond):
    claude.refuses(429, "Slow down")
    claude.answers("Fine")
    assert await respond() == "Fine"


@both_apis
async def test_each_wait_is_announced_but_not_the_last_refusal(claude, respond, waits):
    claude.refuses(529, "Overloaded", times=3)
    with pytest.raises(CuecardError, match="Overloaded"):
        await respond()
    assert waits == ["The model is busy (HTTP 529). Waiting to try again..."] * 2


@both_apis
async def test_an_overload_inside_a_stream_is_retried(claude, respond, person, waits):
    claude.answers("Half", WRITE, then="overload")
    claude.answers("Whole")
    assert await respond() == "Whole"
    assert claude.requests[0] == claude.requests[1]
    assert (len(waits), person.asked) == (1, [])


async def test_a_reply_is_read_as_the_official_sdk_reads_it(claude, model):
    import anthropic  # this takes seconds, so only the process that runs this test does it

    blocks = thought("Hm, é"), {"type": "redacted_thinking", "data": "x"}, "Looking", READ, use("nothing")
    claude.answers(*blocks)
    claude.stub.replies *= 2
    ours = await model.reply(HELLO, lambda _: None)
    async with (
        anthropic.AsyncAnthropic(api_key="sk-secret", base_url=claude.url) as sdk,
        sdk.messages.stream(model="scripted", max_tokens=16_000, messages=HELLO.messages) as stream,
    ):
        theirs = await stream.get_final_message()
    assert ours.content == [block.to_dict(exclude_none=True) for block in theirs.content]
    assert ours.tokens == theirs.usage.input_tokens + theirs.usage.output_tokens
    sent = [
        (each.path, each.headers["authorization"], each.headers["anthropic-version"])
        for each in claude.stub.received
    ]
    assert sent[0] == sent[1] and claude.requests[0] == claude.requests[1]


async def test_thinking_goes_back_unchanged_and_is_not_shown(claude, conversation, respond, person):
    claude.answers(thought("First read"), READ)
    claude.answers(thought("Now answer"), "Done")
    assert await respond() == person.text == "Done"
    assert claude.requests[1]["messages"][1]["content"][0] == thought("First read")
    assert conversation.history[-1]["content"] == [thought("Now answer"), {"type": "text", "text": "Done"}]


@pytest.mark.parametrize("blocks", [[thought("Long")], [thought("Long"), WRITE], [thought("Long"), " "]])
async def test_no_turn_holds_only_thinking(claude, respond, blocks):
    claude.answers(*blocks, stop="max_tokens")
    with pytest.raises(CuecardError, match="length limit"):
        await respond()
    claude.answers("Fine")
    await respond()
    assert claude.requests[0] == claude.requests[1]


@both_apis
async def test_a_refused_turn_is_taken_out(claude, conversation, respond):
    claude.answers("Ready")
    await respond()
    conversation.say("Something forbidden")
    claude.answers(READ)
    claude.answers("Well", stop="refusal")
    with pytest.raises(CuecardError, match="declined to answer: Not that"):
        await respond()
    assert [turn["content"][0]["text"] for turn in conversation.history] == ["Go", "Ready"]


async def test_tools_are_listed_once_in_a_conversation(claude, client, conversation, respond, monkeypatch):
    claude.says("One", "Two", "Three")
    await respond()
    fewer = (await client.list_tools())[:1]
    monkeypatch.setattr(client, "list_tools", lambda: anyio.to_thread.run_sync(lambda: fewer))
    conversation.say("Again")
    await respond()
    conversation.clear()
    conversation.say("Anew")
    await respond()
    assert [len(request["tools"]) for request in claude.requests] == [2, 2, 1]


@pytest.mark.parametrize("api", ["openai"])
async def test_tool_calls_in_the_openai_form(claude, conversation, respond):
    claude.answers("Looking. ", READ, use("invented"))
    claude.answers("Done")
    assert await respond() == "Done"
    system, asked, called, *answered = claude.requests[1]["messages"]
    assert (system["content"], asked["content"], called["content"]) == ("Notes live here.", "Go", "Looking. ")
    assert called["tool_calls"][0]["function"] == {"name": "notes_read", "arguments": '{"note": "plan.md"}'}
    assert [(each["role"], each["tool_call_id"], each["content"]) for each in answered] == [
        ("tool", "call_0_1", "ship it"),
        ("tool", "call_0_2", "Error: There is no tool named invented"),
    ]
    first = claude.stub.received[0]
    assert (first.path, first.headers["authorization"]) == ("/v1/chat/completions", "Bearer sk-secret")
    assert conversation.tokens == 2 * TOKENS


@both_apis
async def test_a_garbled_stream(claude, respond):
    claude.stub.reply(b"event: message_start\ndata: {oops\n\n", content_type="text/event-stream")
    with pytest.raises(CuecardError, match="malformed"):
        await respond()


@both_apis
@pytest.mark.parametrize(("status", "says"), [(401, "refused the key$"), (400, r"Not \[key\]")])
async def test_an_error_never_quotes_the_key(claude, respond, status, says):
    claude.refuses(status, "Not sk-secret")
    with pytest.raises(CuecardError, match=says):
        await respond()


async def test_every_call_has_a_result_after_an_interruption(claude, respond, person):
    claude.answers(READ, WRITE)
    with anyio.CancelScope() as person.scope:
        await respond()
    claude.answers("Fine")
    await respond()
    assert results(claude.requests[1]) == [
        ("ship it", False),
        ("Interrupted. The call may not have run.", True),
    ]
