import json

import pytest

from tests.importers.support import arguments_of, import_all, import_one, notes, prompt_of, rendered, turns


def test_copilot_inputs_become_arguments_and_editor_variables_stay():
    source = (
        "\ufeff---\r\nname: Add Test\r\n---\r\n"
        "Test ${input:unit-name:Which unit}\r\n"
        "${file} ${input:unit-name}\r\n"
    )
    result = import_one(".github/prompts/x.prompt.md", source)
    assert result.name == "add-test"
    assert arguments_of(result)["unit_name"].description == "Which unit"
    assert rendered(result, unit_name="a") == "Test a\n${file} a"
    assert notes(result) == [(5, "editor variable kept as text: ${file}")]


def test_copilot_file_wrapped_in_a_fence():
    result = import_one("x.prompt.md", "````prompt\n---\ndescription: Wrapped\n---\nUse #tool:fetch\n````\n")
    assert (prompt_of(result).description, rendered(result)) == ("Wrapped", "Use #tool:fetch")
    assert [line for line, _ in notes(result)] == [1, 5]


def test_gemini():
    source = (
        'description = "Not !{this}"\nprompt = """\n'
        '{{args}} {{ args }} $ARGUMENTS\n!{grep {{args}}}\n@{a.md}"""'
    )
    result = import_one(".gemini/commands/fs/find.toml", source)
    assert result.name == "fs-find"
    assert rendered(result, args="x") == "x {{ args }} $ARGUMENTS\n!{grep x}\n@{a.md}"
    assert [line for line, _ in notes(result)] == [3, 4, 5]


def test_fabric_appends_its_input():
    result = import_one(
        "patterns/to_verse/system.md", "# IDENTITY\n\nWrite in {{lang}}.\n{{plugin:sys:user}}\n"
    )
    assert result.name == "to_verse"
    assert rendered(result, lang="fr", input="Hi") == "# IDENTITY\n\nWrite in fr.\n{{plugin:sys:user}}\nHi"
    assert notes(result) == [(4, "plugin call kept as text: {{plugin:sys:user}}")]


def test_csv_variables():
    result = import_one(
        "p.csv", 'act,prompt\nCoach,"${Job Title: Chef } ${user} ${Job Title:Cook} ${${n}} ${a.b}"'
    )
    assert rendered(result, user_value="Ann", n="1") == "Chef Ann Chef ${1} ${a.b}"
    assert [each.required for each in arguments_of(result).values()] == [True, True, False]


def test_a_bad_row_is_refused_alone():
    results = import_all({"p.csv": 'My prompts\n\nTitle;Prompt\nA;"One\ntwo"\nB;\n;Text\nC;x;y\nD;Four\n'})
    assert [(each.line, each.reason.split(";")[0] or each.name) for each in results] == [
        (4, "a"),
        (6, "Row 5: the prompt is empty"),
        (7, "Row 6: the title is empty"),
        (8, "Row 7: has 3 cells but the header has 2"),
        (9, "d"),
    ]


def test_github_models_system_message_starts_the_first_user_turn():
    source = """\
name: Sort
testData: [{other: 1}]
messages:
  - role: system
    content: You sort {{kind.name}}.
  - role: user
    content: "{{input}} ${left} {{ spaced }}"
  - role: assistant
    content: 1.10
evaluators: [{string: {contains: "{{other}}"}}]
"""
    [result] = import_all({"evals/sort_prompt.yml": source})
    assert turns(result, kind_name="nuts", input="x") == [
        ("user", "You sort nuts.\n\nx ${left} {{ spaced }}"),
        ("assistant", "1.10"),
    ]
    assert notes(result) == [
        (4, "MCP has no system role: this message starts the first user turn"),
        (7, "looks like a placeholder, kept as text: ${left}, {{ spaced }}"),
    ]


def test_langfuse_export_takes_the_production_version():
    export = [
        {
            "name": "team/critic",
            "version": 1,
            "prompt": "One {{ film }} {{{year}}}",
            "labels": ["production"],
        },
        {"name": "team/critic", "version": 2, "prompt": "Two", "labels": ["latest"]},
        {"name": "draft", "version": 10, "prompt": "Ten @@@langfusePrompt:name=a|label=b@@@", "labels": []},
        {"name": "draft", "version": 9, "prompt": "Nine", "labels": []},
    ]
    critic, draft = import_all({"export.json": json.dumps(export, indent=1)})
    assert (critic.name, rendered(critic, film="Up", year="2009")) == ("team-critic", "One Up 2009")
    assert rendered(draft) == export[2]["prompt"]
    assert [line for line, _ in notes(draft)] == [18, 21]


def test_langfuse_chat():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "ai", "content": [{"type": "text", "text": "Hello"}]},
        {"type": "placeholder", "name": "history"},
        {"role": "human", "content": "{{q}}"},
    ]
    result = import_one("a.json", json.dumps({"name": "chat", "type": "chat", "prompt": messages}))
    assert turns(result, q="Why?") == [
        ("user", "Be brief."),
        ("assistant", "Hello"),
        ("user", "[messages: history]"),
        ("user", "Why?"),
    ]


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("commands/a.toml", 'prompt = "open', "Invalid TOML"),
        ("a.prompt.yml", "messages: [", "Invalid YAML"),
        ("a.prompt.yml", "name: a", "no list of `messages`"),
        ("a.prompt.yml", "messages:\n- role: user", "Message 1 needs a role and content"),
        ("a.prompt.yml", "messages: " + "[" * 100_000, "nesting depth"),
        ("a.json", '{"name": "a", "prompt": ', "Invalid JSON"),
        ("a.json", '{"name": "a", "prompt": "\\ud800"}', "surrogate"),
        ("a.json", '{"name": "a", "prompt": "b", "version": ' + "1" * 5000 + "}", "Invalid JSON"),
        ("a.csv", "act,prompt,Prompt\na,b,c", "twice"),
        ("a.csv", "act,prompt\na," + "".join(f"${{v{n}}}" for n in range(65)), "at most 64 arguments"),
        ("commands/a.md", "---\ndescription: x\n---\n\n", "no text"),
        ("commands/a.md", "x" * 300_000, "limit of 256 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_give_the_reason(path, text, reason):
    [result] = import_all({path: text})
    assert result.status == "refused"
    assert reason in result.reason


@pytest.mark.parametrize(
    ("path", "text", "appended"),
    [
        ("commands/log.md", "Log {{ it }}\n", "ARGUMENTS: 1.2 added"),
        ("commands/git/log.toml", 'prompt = "Log {{ it }}\\n"', "/git:log 1.2 added"),
    ],
)
def test_a_command_with_no_placeholder_takes_input_only_on_request(path, text, appended):
    [plain] = import_all({path: text})
    assert (arguments_of(plain), plain.drops_input) == ({}, True)
    [taking] = import_all({path: text}, append_input=True)
    assert (rendered(taking), taking.drops_input) == ("Log {{ it }}", False)
    assert rendered(taking, arguments="1.2 added") == "Log {{ it }}\n\n" + appended


def test_a_cuecard_file_does_not_lose_its_arguments_in_silence():
    [(line, message), _] = notes(import_one("prompts/a.md", "---\narguments: [lang]\n---\nIn {{ lang }}"))
    assert (line, "push it as it is" in message) == (2, True)


def test_langfuse_takes_any_name_that_its_sdk_fills():
    text = "{{नाम}} {{client-name}} ${{ github.sha }}"
    result = import_one("a.json", json.dumps({"name": "a", "prompt": text}))
    assert [(name, each.title) for name, each in arguments_of(result).items()] == [
        ("value", "नाम"),
        ("client_name", None),
    ]
    assert rendered(result, value="A", client_name="B") == "A B ${{ github.sha }}"
    assert [message.split(": ")[-1] for _, message in notes(result)] == ["${{ github.sha }}"]


def test_dotprompt_prints_booleans_as_handlebars_does():
    result = import_one("a.prompt", "---\ninput:\n  schema:\n    on?: boolean\n---\n[{{on}}]")
    assert (rendered(result, on="true"), rendered(result)) == ("[true]", "[]")


def test_a_bar_ends_the_name_of_a_vs_code_input():
    result = import_one("spike.prompt.md", "${input:Area|API}, ${input:Area|api}, ${input:size:S|M}")
    assert {name: each.description for name, each in arguments_of(result).items()} == {
        "Area": "API",
        "size": "S|M",
    }
    assert rendered(result, Area="UI", size="S") == "UI, UI, S"


@pytest.mark.parametrize("key", ["prompts", "data"])
def test_langfuse_prompts_may_be_listed_inside_an_object(key):
    entries = '{"name": "hi", "prompt": "Hi {{who}}"},\n{"name": "bad"}'
    good, bad = sorted(
        import_all({"backup.json": f'{{"at": 1,\n"{key}": [\n{entries}],\n"tags": ["x"]}}'}),
        key=lambda result: result.line,
    )
    assert (good.line, rendered(good, who="Ann")) == (3, "Hi Ann")
    assert (bad.line, bad.status) == (4, "refused")


def test_codex_fills_names_or_else_positions():
    named = import_one(".codex/prompts/a.md", "Diff $BASE and $HEAD, not $$HOME or $1")
    assert rendered(named, BASE="a", HEAD="b") == "Diff a and b, not $$HOME or $1"
    assert notes(named)[-1] == (1, "looks like a placeholder, kept as text: $1")
    assert (
        rendered(import_one(".codex/prompts/a.md", "Fix $1, all of $ARGUMENTS"), arg1="7")
        == "Fix 7, all of 7"
    )
    hinted = import_one("a.md", "---\nargument-hint: FILE=<path> [FOCUS=<part>]\n---\nRead $FILE $FOCUS")
    assert (hinted.format, hinted.notes, rendered(hinted, FILE="x")) == ("codex", [], "Read x")


def test_double_braces_in_a_sheet():
    own = import_one("p.csv", "title,prompt\nA,On {{topic}}")
    assert rendered(own, topic="tea") == "On tea"
    _, theirs = import_all({"p.csv": "act,prompt\nA,Hi\nB,On {{topic}}"})
    assert notes(theirs) == [(3, "looks like a placeholder, kept as text: {{topic}}")]


@pytest.mark.parametrize(
    "blank",
    ["{{topic}}", "${topic}", "$HEAD", "{topic}", "[YOUR NAME]", "[insert topic]", "<<a>>", "{{नाम}}"],
)
def test_whatever_looks_like_a_placeholder_gets_a_note(blank):
    result = import_one(".cursor/commands/a.md", f"See [API](u), <A_B></A_B>\n```sh\n$HOME\n```\nOn {blank}")
    assert notes(result) == [(5, f"looks like a placeholder, kept as text: {blank}")]


def test_open_webui_export():
    content = (
        '{{tone}} {{tone | select:options=["Dry: very", "Warm"]:required}} {{n | number:default=3}} '
        '{{why | textarea:placeholder="Say why"}}{{ok | checkbox}} {{CLIPBOARD}}'
    )
    export = [
        {"command": "/reply", "title": "Reply well", "content": content, "timestamp": 1},
        {"command": "today", "name": "Today", "content": "{{USER_NAME}} on {{CURRENT_DATE}}"},
        {"command": "/broken"},
    ]
    reply, today, broken = import_all({"prompts-export-1.json": json.dumps(export, indent=1)})
    assert (reply.name, prompt_of(reply).file.title) == ("reply", "Reply well")
    arguments = arguments_of(reply)
    assert [name for name in arguments if arguments[name].required] == ["tone"]
    assert (arguments["tone"].choices, arguments["why"].description) == (("Dry: very", "Warm"), "Say why")
    assert rendered(reply, tone="warm", CLIPBOARD="x") == "Warm Warm 3 false x"
    assert today.text.endswith("{{ user.name }} on {{ now.date }}\n")
    assert (broken.status, broken.line) == ("refused", 13)


@pytest.mark.parametrize("typed", ["private", "[me]", "only me", "team Payments", "team:", "user: ada"])
def test_markdown_whose_audience_may_be_narrow_is_not_shared_with_everyone(typed):
    result = import_one("prompts/pay.md", f"---\ntitle: Pay\naudience: {typed}\n---\nText")
    assert (result.status, result.line) == ("refused", 3) and "team:NAME" in result.reason


def test_another_tools_audience_is_left_out_with_a_note():
    result = import_one("prompts/a.md", "---\naudience: developers\n---\nText")
    assert "audience" not in result.text and "every member" in result.notes[0].message


@pytest.mark.parametrize(
    "top", ["Role: You are a tutor.\nTask: Explain", "Context: We sell shoes, and\nboots."]
)
def test_prose_between_rules_at_the_top_of_plain_markdown_is_kept(top):
    text = f"---\n{top}\n---\nBe kind."
    assert rendered(import_one("prompts/a.md", text)) == text
    assert rendered(import_one("prompts/a.md", "---\nTitle: A\nTags: b\n---\nBe kind.")) == "Be kind."


def test_codex_hints_escapes_and_words_with_a_capital():
    hinted = import_one("a.md", "---\nargument_hint: FILE=<path> [FOCUS=<part>]\n---\n$FILE$FOCUS in $Path")
    assert (hinted.format, rendered(hinted, FILE="a")) == ("codex", "a in $Path")
    escaped = import_one(".codex/prompts/a.md", "$$ARGUMENTS is $ARGUMENTS")
    assert rendered(escaped, arguments="b") == "$$ARGUMENTS is b"


def test_open_webui_prompts_that_not_everyone_had_stay_private():
    def grant(who, permission="read"):
        return {"principal_type": "user", "principal_id": who, "permission": permission}

    limits = {
        "a": ({}, "members"),
        "b": ({"access_control": None}, "members"),
        "c": ({"access_control": {}}, "me"),
        "d": ({"access_control": {"read": {"group_ids": ["hr"]}}}, "me"),
        "e": ({"access_grants": [grant("*")]}, "members"),
        "f": ({"access_grants": []}, "me"),
        "g": ({"access_grants": [grant("ada")]}, "me"),
        "messages": ({"access_grants": [grant("*")], "is_active": False}, "me"),
    }
    export = [{"command": name, "content": "Text", **limit} for name, (limit, _) in limits.items()]
    for result in import_all({"export.json": json.dumps(export)}):
        audience = limits[result.name][1]
        assert (str(prompt_of(result).file.audience), bool(result.notes)) == (audience, audience == "me")


def test_open_webui_definitions_as_people_type_them():
    content = (
        "{{at | time:default=09:30:required}} {{who | text:placeholder='Who: you'}}"
        "{{size | select:options=['S', 'M', 'm']:default='M'}} {{odd | select:options=[{\"a\": 1}]}}"
    )
    result = import_one("a.json", json.dumps([{"command": "a", "content": content}]))
    arguments = arguments_of(result)
    assert (arguments["who"].description, arguments["size"].choices) == ("Who: you", ("S", "M"))
    assert rendered(result).startswith("09:30 M {{odd") and "{{odd |" in result.notes[0].message


def test_front_matter_that_was_pasted_from_a_web_page():
    file = prompt_of(import_one("prompts/a.md", "---\ntitle:\xa0Pay\naudience:\xa0me\n---\nText")).file
    assert (file.title, str(file.audience)) == ("Pay", "me")
