import mcp_types as types
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuecard.client.slash import parse, quoted
from cuecard.errors import Invalid


def prompt(*names):
    arguments = [types.PromptArgument(name=name.rstrip("?"), required=name[-1] != "?") for name in names]
    return types.Prompt(name="p", arguments=arguments)


REVIEW = prompt("language", "code", "focus?")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        (" Go", {"language": "Go"}),
        ('FOCUS="two words" Go', {"language": "Go", "focus": "two words"}),
        ("focus=“two words”", {"focus": "two words"}),
        ('"Objective C" x', {"language": "Objective C", "code": "x"}),
        ("language=Go it's C:\\dir", {"language": "Go", "code": "it's C:\\dir"}),
        (
            'Go if x:\n    y=1 "a" focus=speed "b',
            {"language": "Go", "code": 'if x:\n    y=1 "a" "b', "focus": "speed"},
        ),
    ],
)
def test_parse(text, expected):
    assert parse(REVIEW, text) == expected


def test_with_nothing_required_words_fill_the_first_argument():
    assert parse(prompt("name?", "style?"), "Ada Lovelace") == {"name": "Ada Lovelace"}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("foucs=x", "Did you mean focus"),
        ("code=a code=b", "twice"),
        ("language=a code=b focus=c d", "left for 'd'"),
    ],
)
def test_mistakes(text, says):
    with pytest.raises(Invalid, match=says):
        parse(REVIEW, text)


AWKWARD = st.text("ab \"“”'=\\\n")


@given(AWKWARD, AWKWARD, AWKWARD)
def test_quoted_values_come_back(language, code, focus):
    line = f"{quoted(language)} focus={quoted(focus)} {quoted(code)}"
    assert parse(REVIEW, line) == {"language": language, "code": code, "focus": focus}
