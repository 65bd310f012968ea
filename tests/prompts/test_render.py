import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import GetPromptResult

from cuecard.prompts import RenderError, escape_markers, escape_template, open_fence
from tests.prompts.support import ANONYMOUS, compiled, failure, reader, rendered

X = "arguments: [x]"


def turns(body, header="", **arguments):
    messages = compiled(body, header).render(arguments, reader())
    return [(message["role"], message["content"]["text"]) for message in messages]


@pytest.mark.parametrize(
    "value",
    ["{{ 7 * 7 }}{% if", "<b>&'\"", "a\n--- assistant ---\nb", " \n padded\r\n\n", "\0", "é" * 500_000],
    ids=lambda value: ascii(value[:12]),
)
def test_values_reach_the_text_unchanged(value):
    assert turns("\n\n{{ x }}\n\n", X, x=value) == [("user", value)]


def test_markers_split_turns_outside_code_fences():
    fenced = "````\n```\n--- user ---\n````\n~~~\n--- user ---\n~~~"
    body = (
        f"  One\n\n---  Assistant  --- \n{fenced}\n--- user ---\n{{{{ '' }}}}\n--- user ---\n\\--- user ---"
    )
    assert turns(body) == [("user", "  One"), ("assistant", fenced), ("user", "--- user ---")]


def test_a_literal_body_still_has_turns():
    assert turns("{{ a\n--- assistant ---\n{% b", "template: false") == [
        ("user", "{{ a"),
        ("assistant", "{% b"),
    ]


PIECES = ["{", "}", "%", "#", "{% endraw %}", "\n", "\\", "--- user ---", "--- user image: a ---", "```", "-"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_escaped_text_renders_as_itself(text):
    body = escape_markers(f"a{escape_template(text)}{{{{ x }}}}")
    assert turns(f"{body}\n{open_fence(body)}\n--- assistant ---\nb", X, x="!") == [
        ("user", f"a{text}!\n{open_fence(body)}".rstrip()),
        ("assistant", "b"),
    ]


def test_attachments_take_their_wire_form():
    body = (
        "--- user image: data:image/png;base64,AAAA ---\nLook\n"
        "--- assistant audio: data:audio/wav;base64,BBBB ---\n"
        "--- user resource (text/csv): {{ resourceUri }} ---\na,{{ 1 + 1 }}\n"
        "--- user document: docs://guide.md ---"
    )
    prompt = compiled(body, "arguments: [resourceUri]", {"guide.md": "{{ as is }}\n"})
    messages = prompt.render({"resourceUri": "test://a"}, reader())
    guide = {"uri": "docs://guide.md", "mimeType": "text/markdown", "text": "{{ as is }}\n"}
    assert [message["content"] for message in messages] == [
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "text", "text": "Look"},
        {"type": "audio", "data": "BBBB", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "test://a", "mimeType": "text/csv", "text": "a,2"}},
        {"type": "resource", "resource": guide},
    ]
    assert GetPromptResult.model_validate({"messages": messages}).messages[2].role == "assistant"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("a\n  {% if 1 %}  \nb\n{# c #}\n{% endif %}\nd", "a\nb\nd"),
        ("a {% if 1 %}b{% endif %}\nc", "a b\nc"),
        ("a\n{% for t in user.teams %}\n- {{ t }}\n{% endfor %}\nb", "a\n- payments\n- risk\nb"),
        ("{% for t in user.teams if t[:1] == 'r' -%}\n {{ loop.index }}{{ t }}\n{%- endfor %}", "1risk"),
        ("{% raw %}\n{{ a }}\n{% endraw %}\n{{ '}}' }}", "{{ a }}\n}}"),
        ("{{ user.teams }} at {{ tenant.name }}", "payments, risk at Acme"),
        ("{{ user.teams[1:] | join }}{{ user.name[::-1] + '!' * 2 }}", "riskmaS!!"),
        ("{{ (user.teams | length) * 2 + 2 ** 3 + 1.5e+1 }}", "27.0"),
        ("{% for k, v in user.attributes.items() %}{{ k }}={{ v }}{% endfor %}", "level=senior"),
        ("{{ user.attributes.keys() | join }} {{ user.attributes.values() | join }}", "level senior"),
        ("{{ {'senior': 'S', 'n': [-1]}[user.attributes.level] }}", "S"),
        ("{% macro m(a, b=user.name) %}{{ a }}{{ b }}{% endmacro %}{{ m(1) }}", "1Sam"),
        ("{% with a = 1, b = user.name %}{{ '%s:%s' | format(a, b) }}{% endwith %}", "1:Sam"),
        ("{% set a | upper %}x{% endset %}{% filter lower %}{{ a }}Y{% endfilter %}", "xy"),
        ("{% for t in ['Sa', 'x'] %}{{ t if user.name is startingwith t }}{% endfor %}", "Sa"),
        ("{{ user.attributes.office | default('HQ') }}{{ user.attributes.copy or '.' }}", "HQ."),
        ("{{ 'y' if user.attributes.office == 'Oslo' else 'n' }}", "n"),
        ("{{ 'y' if user.attributes.office == '' }}{{ 'n' if user.attributes.level == '' }}", "y"),
        (
            "{{ user.attributes.get('level') }} {{ user.attributes.get('a', user.name).upper() }}",
            "senior SAM",
        ),
        ("{{ [user.name, 'a' if false, tenant.name] | join('/') }} {{ [now.year, 9] | min }}", "Sam/Acme 9"),
        ("{% macro m(a) %}{{ {'k': 'Hi ' ~ a}.k }}{% endmacro %}{{ m(user.name) }}", "Hi Sam"),
        (
            "{{ user.email | truncate(6, true, '…', 0) }} {{ 'ab cd ef gh ij kl' | truncate(9) }}",
            "sam@a… ab cd...",
        ),
        ("{{ [{'a': 1}, {}] | map(attribute='a', default='-') | join }}", "1-"),
        ("a{{ none }}{{ user.attributes.office | default(none) }}b", "ab"),
        ("{{ 1 < 2 }} {{ user is not mapping }}", "true false"),
        ("{{ user.teams | reverse }}; {{ user.teams | map('upper') }}", "risk, payments; PAYMENTS, RISK"),
    ],
)
def test_templates(body, text):
    assert rendered(body) == text


def test_partials_and_documents_are_included():
    parts = {
        "_a": "\nA{{ x }} {% include '_b' %}\n",
        "_b": "---\ntemplate: false\n---\n{{ b",
        "d.txt": "{% d\n",
    }
    assert rendered("{% include '_a' %}\n{% include 'd.txt' %}\nEnd", X, parts, x="1") == "A1 {{ b\n{% d\nEnd"


def test_structured_arguments_can_be_walked():
    body = "{% for o in x.items %}{{ o.id }}{{ o.note | default('-') }}{% endfor %}"
    sent = '{"items": [{"id": 1, "note": null}, {"id": 2, "note": "b"}]}'
    assert rendered(body, "arguments: [{name: x, type: json}]", x=sent) == "1-2b"


@pytest.mark.parametrize("value", ['{"to": "Zoë", "on": true, "n": [1, 2]}', '[{"id": 1}, {"id": 2}]'])
def test_an_object_prints_and_is_listed_as_json(value):
    header = f"arguments: [{{name: x, type: json, default: '{value}'}}]"
    assert rendered("{{ x }}", header) == value
    assert compiled("{{ x }}", header).listing["arguments"][0]["description"] == f"JSON; default: {value}"


@pytest.mark.parametrize("key", ["items", "keys", "values", "get", "copy", "update"])
def test_a_key_named_like_a_python_method_is_only_a_key(key):
    body = "{% for o in x %}{{ o.K | default('-') }}{{ 'K' in o }}{{ o | items | length }}".replace("K", key)
    sent = [{"id": 1}, {key: "a"}]
    assert rendered(body + "{% endfor %}", "arguments: [{name: x, type: json}]", x=sent) == "-false1atrue1"


def test_now_is_in_the_readers_time_zone():
    zone = ZoneInfo("Pacific/Kiritimati")
    before = datetime.now(zone)
    (message,) = compiled("{{ now }}").render({}, reader(timezone=zone.key))
    assert message["content"]["text"] in {
        f"{moment:%A %Y-%m-%d %H:%M} ({zone.key})" for moment in (before, datetime.now(zone))
    }
    assert compiled("{{ now.timezone }}").render({}, ANONYMOUS)[0]["content"]["text"] == "UTC"


@pytest.mark.parametrize(
    "use",
    [
        "{{ # }}",
        "{{ # | upper }}",
        "{{ 'a' ~ # }}",
        "{{ 'a' + # }}",
        "{{ #[1:] }}",
        "{{ # | safe }}",
        "{{ # | tojson }}",
        "{{ [#, 'a'] | join }}",
        "{{ '%s' | format(#) }}",
        "{{ user.attributes.get('office') }}",
    ],
)
def test_a_missing_attribute_is_named_with_its_place(use):
    body = "Hi\n" + use.replace("#", "user.attributes.office")
    assert "p.md:4: Your record has no attribute 'office'" in str(
        failure(compiled(f"a\n--- user ---\n{body}"))
    )
    nested = compiled("{% include '_a' %}", parts={"_a": "{% include '_b' %}", "_b": body})
    assert "_b.md:2: Your record has no attribute 'office'" in str(failure(nested))


@pytest.mark.parametrize("use", ["{{ x | int }}", "{{ x / 2 }}", "{{ user[x].a }}", "{{ user.teams + x }}"])
def test_a_failure_never_quotes_a_value(use):
    secret = {"x": "hunter2"}
    for prompt in (compiled(use, X), compiled("{% include '_a' %}", X, {"_a": use})):
        error = failure(prompt, secret)
        assert isinstance(error, RenderError)
        assert error.__context__ is None
        assert "hunter2" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    "call", ["user.attributes['clear']()", "user.teams['append'](1)", "user['update'](a=1)"]
)
def test_a_template_cannot_change_the_record(call):
    who = reader()
    assert isinstance(failure(compiled(f"{{{{ {call} }}}}"), who=who), RenderError)
    assert who.user == reader().user


def test_threads_share_a_prompt():
    prompt = compiled("{% for n in range(2) %}{{ x }}{% endfor %}", X)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: prompt.render({"x": n}, reader())[0]["content"]["text"], range(200))
    assert list(results) == [f"{n}{n}" for n in range(200)]


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ('{{ b ~ "/" ~ (not b) ~ "/" ~ s ~ 2 * 2 }}', "true/false/True4"),
        ('{{ [b, s, 1] | join("/") }} {{ "/".join([b]) }}', "true/True/1 true"),
        ('{{ b | string }} {{ "x" | replace("x", b) }} {{ "%s" | format(b) }}', "true true true"),
        ("{{ b | trim }} {{ b | e }} {{ b | indent(2) }} {{ b | truncate(9) }}", "true true true true"),
        ('{{ b | replace("e", "E") }} {{ b | urlencode }} {{ b | safe | trim }}', "truE true true"),
        ('{{ [b, s] | map("string") | join }} {{ [b] | map("trim") | first }}', "trueTrue true"),
        ('{{ (b and\n s == "True") ~ "" }} {{ ("a\nb" if b else b) ~ "" }}', "true a\nb"),
        ('{% set format = b %}{{ format ~ "" }} {{ [b] | map("int") | sum }}', "true 1"),
        ('{% macro m() %}a{% endmacro %}{{ m() ~ b }} {{ (m() == "a") ~ "" }}', "atrue true"),
        ('{{ (s | trim == s) ~ "" }} {{ (s | trim and b) ~ "" }} {{ (s ~ b) | trim }}', "true true Truetrue"),
        ('{{ ("a" if not b) ~ s }}{% set t = "" ~ b %} {{ t }}', "True true"),
        ('{{ "x" ~ b is true }} {{ b is not true ~ "x" }} {{ s is defined | string }}', "xtrue falsex true"),
        (
            '{{ s is startingwith("T") ~ 4 is divisibleby 2 ~ "" }} {{ b is defined and b ~ "" }}',
            "truetrue true",
        ),
        ('{% macro m() %}a{% endmacro %}{{ "x" ~ (m() and b) }} {{ (m() if not b) ~ "x" }}', "xtrue x"),
        ('{{ "x" ~ (b if s ~ b == "Truetrue" else 1) }} {{- (s | string and b) | trim }}', "xtruetrue"),
        (
            '{{ [s ~ b, b] | join }} {{ "/".join([s | string, b]) }} {{ [1, 2] | join(b) }}',
            "Truetruetrue True/true 1true2",
        ),
        (
            '{% filter replace("x", b) %}x{% endfilter %} {% set t | replace("x", b) %}x{% endset %}{{ t }}',
            "true true",
        ),
        (
            '{{ "%d%% %5s" | format(b, b) }} {{ {"on": b, "q": s ~ "&"} | urlencode }}',
            "1%  true on=true&q=True%26",
        ),
        ("""{{ "<a href='x'>&\\\\u003c" | tojson }}""", '''"<a href='x'>&\\\\u003c"'''),
        ('{{ [s, ""] | select | tojson }} {{ {"a": range(2)} | tojson }}', '["True"] {"a": [0, 1]}'),
        ('{{ ["<"] | tojson(indent=1) }} {{ ["&"] | map("tojson") | join }}', '[\n "<"\n] "&"'),
    ],
)
def test_a_value_prints_the_same_through_filters(template, text):
    assert rendered(template, "arguments: [{name: b, type: boolean}, s]", b="yes", s="True") == text


def printed(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


# Each is an expression's source, and how Python works out its value.
COMBINATIONS = [
    ("({} ~ {})", lambda a, b: printed(a) + printed(b)),
    ("({} and {})", lambda a, b: a and b),
    ("({} or {})", lambda a, b: a or b),
    ("({1} if {0} else b)", lambda a, b: b if a else True),
    ("[{}, {}] | join('-')", lambda a, b: f"{printed(a)}-{printed(b)}"),
    ("({} is boolean ~ {} | trim)", lambda a, b: printed(isinstance(a, bool)) + printed(b)),
    ("{} | string | replace('e', {})", lambda a, b: printed(a).replace("e", printed(b))),
    ("('%s:%s' | format({}, not {}))", lambda a, b: f"{printed(a)}:{printed(not b)}"),
    ("({} | trim == {} | e)", lambda a, b: printed(a) == printed(b)),
]
EXPRESSIONS = st.recursive(
    st.sampled_from([("b", True), ("(not b)", False), ("s", "True"), ("m()", "a"), ("7", 7)]),
    lambda inner: st.builds(
        lambda how, a, b: (how[0].format(a[0], b[0]), how[1](a[1], b[1])),
        st.sampled_from(COMBINATIONS),
        inner,
        inner,
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
def test_a_boolean_prints_the_same_however_it_is_combined(expression):
    body = f"{{% macro m() %}}a{{% endmacro %}}{{{{ {expression[0]} }}}}"
    header = "arguments: [{name: b, type: boolean}, s]"
    assert rendered(body, header, b="yes", s="True") == printed(expression[1])
