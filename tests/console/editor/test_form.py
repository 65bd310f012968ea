"""The editor's form, written back into a file."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuecard.errors import Invalid
from cuecard.prompts import builtins, parse
from cuecard.prompts.parsing.form import Outline, Question, outline_of, with_outline

SOURCE = """---
# Owned by support
title: 'Réply'   # keep short
arguments:
    - name: tone   # as agreed
      choices: [yes, no, 1.10]
    - {name: text, title: The text, suggestions: [a, b]}
    - extra

# Never remove these
tests:
  - arguments: {tone: yes, text: x, extra: y}
---
{{ tone }} {{ text }} {{ extra }}
"""


def changed(source, **fields):
    return with_outline(source, replace(outline_of(source), **fields))


@pytest.mark.parametrize(
    "source",
    [SOURCE, "Text", "", *(p.file.source for p in builtins().values())],
)
def test_an_untouched_form_changes_nothing(source):
    assert changed(source) == source


def test_one_field_changes_only_its_lines():
    assert changed(SOURCE, title="a: b") == SOURCE.replace("'Réply'   # keep short", "'a: b'")
    assert changed(SOURCE, body="New") == SOURCE.replace("{{ tone }} {{ text }} {{ extra }}\n", "New")


def test_a_changed_argument_keeps_its_other_fields_and_its_neighbours():
    tone, text, _ = outline_of(SOURCE).questions
    result = changed(
        SOURCE, questions=[tone, replace(text, required=False), Question("n", type="integer", default="3")]
    )
    assert result.startswith(SOURCE[: SOURCE.index("    - {name: text")])
    assert result.endswith(SOURCE[SOURCE.index("\n# Never") :])
    found = {each.name: each for each in parse(result, "a.md").arguments}
    assert (found["text"].title, found["text"].suggestions, found["text"].required) == (
        "The text",
        ("a", "b"),
        False,
    )
    assert list(found) == ["tone", "text", "n"] and found["n"].default == 3


def test_a_documents_own_front_matter_stays_in_its_text():
    source = "---\nforeign: 1\n---\nText"
    assert parse(changed(source, title="Terms"), "documents/a.md").body == source


def test_a_shape_that_the_form_cannot_hold_is_refused():
    with pytest.raises(Invalid):
        outline_of("---\narguments: {a: b}\n---\nText")


TEXT = st.text(st.sampled_from([*"ab :#-'\"\n{[,é&*|>\t\u2028", "\U0001f600"]), max_size=8).map(
    str.strip
) | st.sampled_from(["null", "no", "1.10", "a\n---\nb"])
QUESTIONS = st.builds(
    lambda name, description, default, required, choices, origin: Question(
        name, description, "string", required and not default, default, tuple(choices), origin
    ),
    TEXT.filter(bool),
    TEXT,
    TEXT,
    st.booleans(),
    st.lists(TEXT, max_size=2),
    st.none() | st.integers(0, 3),
)
SOURCES = st.sampled_from(
    [
        SOURCE,
        "",
        "---\narguments: [a, b]\ndescription: |\n  x\n---\n",
        "---\narguments:\n-\n  name: a\n- b\n---\n",
    ]
)


@given(
    SOURCES,
    st.builds(Outline, TEXT, TEXT, st.lists(QUESTIONS, max_size=3), TEXT | st.just("---\ntitle: x\n---\ny")),
)
def test_what_is_typed_is_what_is_read_back(source, outline):
    assert outline_of(with_outline(source, outline)) == outline


def test_changing_a_question_keeps_the_comments_around_it():
    source = (
        "---\narguments:  # keep\n  # about a\n  - name: a\n  # about b\n  - name: b\n---\n{{ a }}{{ b }}\n"
    )
    outline = outline_of(source)
    first, second = outline.questions
    written = with_outline(source, replace(outline, questions=[replace(first, description="New"), second]))
    assert written == source.replace("name: a\n", "name: a\n    description: New\n")


def test_half_of_a_surrogate_pair_is_refused():
    with pytest.raises(Invalid, match="not text"):
        outline_of("---\ntitle: \ud800\n---\nText")
