import pytest

from cuecard.prompts import Audience, attributes_needed, check
from cuecard.prompts.checking.warnings import advise
from tests.prompts.support import compiled, problems, reader

OPTIONAL = "arguments: [{name: x, required: false}, {name: y, required: false}]"


@pytest.mark.parametrize(
    "body",
    [
        "{% if x %}{{ x }}{% endif %}",
        "{% if x is defined and y %}{{ x }}{{ y }}{% endif %}",
        "{% if not x %}a{% elif y %}{{ x }}{{ y }}{% else %}{{ x }}{% endif %}",
        "{% if x is not defined or not y %}a{% else %}{{ x }}{{ y }}{% endif %}",
        "{% if x == 'a' or x in ['b'] %}{{ x }}{% endif %}",
        "{% if x != 'a' %}b{% endif %}",
        "{% if x is not none %}{{ x }}{% endif %}",
        "{% if x and x | length > 1 %}{{ x }}{% endif %}",
        "{{ x | default('a') | upper }}{{ x or y or 'a' }}",
        "{{ x if x }}{{ 'a' if not x else x }}{{ (x ~ '!') if (x) else '' }}",
        "{% set x = x | d('a') %}{{ x }}",
        "{% set z = x or 'a' %}{% with w = y == 'b' %}{{ z }}{{ w }}{% endwith %}",
        "{% macro m(a=x or 'a') %}{{ a }}{% endmacro %}{{ m(a=y or 'b') }}",
        "{% if x != '' %}{{ x }}{% endif %}{% if y == '' %}a{% else %}{{ y }}{% endif %}",
    ],
)
def test_guarded_optional_arguments_pass_and_render(body):
    assert problems(body, OPTIONAL) == []
    for arguments in ({}, {"x": "a"}, {"y": "b"}, {"x": "a", "y": "b"}):
        compiled(body, OPTIONAL).render(arguments, reader())


@pytest.mark.parametrize(
    "body",
    [
        "{{ x }}",
        "{{ x | upper | default('a') }}",
        "{{ y or x }}",
        "{{ [x, 'a'] | join }}",
        "{% set z = x %}",
        "{% if x == '' %}{{ x }}{% endif %}",
        "{% if y %}{{ x }}{% endif %}",
        "{% if x or y %}{{ x }}{% endif %}",
        "{% if x %}a{% else %}{{ x }}{% endif %}",
        "{% if x %}a{% endif %}{{ x }}",
        "{% if x != 'a' %}{{ x }}{% endif %}",
        "{% if x %}a{% endif %}\n--- user resource: {{ x }} ---\nb",
        "{% for y in [1] %}{{ y | default(x) }}{% endfor %}",
    ],
)
def test_an_unguarded_optional_argument_is_caught(body):
    (problem,) = problems(body, OPTIONAL)
    assert "x is optional" in problem


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a\n{{ topik }}", "p.md:5: Unknown variable topik. Did you mean 'topic'?"),
        ("{{ customer }}", "Unknown variable customer. Declare it"),
        ("{% if other %}a{% endif %}", "Unknown variable other"),
        ("{% for t in [1] %}{% endfor %}{{ t }}", "Unknown variable t"),
        ("{{ user.emial }}", "Did you mean 'email'?"),
        ("{{ now['century'] }}", "now has no field century"),
        ("{{ topic.size }}", "no field size"),
        ("{{ debug() }}", "Unknown function debug"),
        ("{{ user.attributes.pop('a') }}", "Unknown method pop"),
        ("{{ now() }}", "Use the fields of now"),
        ("{{ topic | wordcount }}", "Write text | split | length"),
        ("${{ secrets.TOKEN }}", "{% raw %}"),
        ("{% include '_style.md' %}", "Write '_style'"),
        ("{{ topic is shiny }}", "Unknown test shiny"),
        ("{% set a, b = topic, 1 %}", "Put brackets round"),
        ("{{ [" + "topic, " * 13 + "] }}", "At most 12 items"),
    ],
)
def test_unknown_names_are_caught(body, cause):
    (problem,) = problems(body, "arguments: [topic]")
    assert cause in problem


def test_a_partial_is_checked_where_it_is_included():
    parts = {"_outer": "{% include '_inner' %}", "_inner": "\n{{ x }}"}
    guarded = "{% if x %}{% include '_outer' %}{% endif %}"
    assert problems(guarded, OPTIONAL, parts) == []
    assert problems("{% for x in [1] %}{% include '_outer' %}{% endfor %}", "", parts) == []
    (problem,) = problems(guarded + "{% include '_inner' %}", OPTIONAL, parts)
    assert problem.startswith("_inner.md:2: Included by p: x is optional")


@pytest.mark.parametrize(
    "body",
    [
        "{{ user.name }}",
        "{% if user is defined %}a{% endif %}",
        "{% set user = user %}a",
        "{% macro m(a=user) %}{% endmacro %}a",
        "{% include '_private' %}",
        "{% include '_quoting' %}",
        "--- user document: a.md ---",
    ],
)
def test_a_public_prompt_reads_no_user_and_no_document(body):
    parts = {"_private": "{{ user.email }}", "_quoting": "{% include 'a.md' %}", "a.md": "Secret"}
    prompt = compiled(body, parts=parts)
    assert check(prompt.file, prompt.parts, Audience("members")) == []
    (problem,) = check(prompt.file, prompt.parts, Audience("public"))
    assert "p is public" in problem.message


def test_a_public_prompt_suggests_no_documents():
    header = "audience: public\narguments: [{name: x, suggestions: documents}]"
    assert "cannot suggest documents" in problems("{{ x }}", header)[0]


def test_missing_parts_cycles_and_depth():
    def chain(length):
        return {f"_{n}": f"{{% include '_{n + 1}' %}}" for n in range(1, length)} | {f"_{length}": "End"}

    assert "There is no partial '_1'" in problems("{% include '_1' %}")[0]
    assert "cannot be included" in problems("{% include 'other' %}")[0]
    assert (
        "p → _1 → _2 → _1" in problems("{% include '_1' %}", "", chain(2) | {"_2": "{% include '_1' %}"})[0]
    )
    assert problems("{% include '_1' %}", "tests: [{contains: End}]", chain(10)) == []
    assert "limit of 10" in problems("{% include '_1' %}", "", chain(11))[0]
    assert "limit of 10" in problems("{% include '_6' %}{% include '_1' %}", "", chain(11))[0]


def test_attributes_needed_are_those_with_no_guard():
    body = (
        "{{ user.attributes.a }}{{ user.attributes['b c'] }}{{ user.attributes.d | default(1) }}"
        "{% if 'e' in user.attributes %}{{ user.attributes.e }}{% include '_p' %}{% endif %}"
    )
    prompt = compiled(body, parts={"_p": "{{ user.attributes.e }}{{ user.attributes.f }}"})
    assert attributes_needed(prompt.file, prompt.parts) == {"a", "b c", "f"}


@pytest.mark.parametrize(
    ("passing", "failing", "reason"),
    [
        ("contains: [Hi, Kim]", "contains: hi", "'hi' is not in the text"),
        ("not_contains: Sam", "not_contains: [Kim]", "'Kim' is in the text"),
        ("matches: '(?m)K.m$'", "matches: '^Kim'", "nothing matches"),
        ("roles: [user, assistant]", "roles: user", "the roles are [user, assistant]"),
        ("arguments: {n: x}, error: whole number", "error: number", "but the prompt rendered"),
        ("arguments: {n: 2}", "arguments: {n: x}", "n must be a whole number"),
    ],
)
def test_the_files_own_tests_run(passing, failing, reason):
    def run(case):
        header = (
            f"arguments: [{{name: n, type: integer, default: 1}}]\ntests:\n- {{user: {{name: Kim}}, {case}}}"
        )
        return problems("Hi {{ user.name }}\n--- assistant ---\n{{ n }}", header)

    assert run(passing) == []
    (problem,) = run(failing)
    assert problem.startswith("p.md:4: test 1 failed: ")
    assert reason in problem


def test_a_pattern_cannot_run_for_ever():
    assert "repeats too much" in problems("a" * 5000, "tests: [{matches: '(a{1,200}){200}b'}]")[0]
    assert "nothing matches" in problems("a" * 5000 + "!", "tests: [{matches: '^(a+)+$'}]")[0]


@pytest.mark.parametrize("line", ["— assistant —", "--- assistant", "--- Assistant: ---", "  --- user ---"])
def test_a_mistyped_marker_gets_a_warning(line):
    [warning] = advise(compiled(f"Hello\n{line}\nHi"))
    assert (warning.line, warning.message[:21]) == (2, "This line stays text.")
