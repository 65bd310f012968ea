import subprocess
import sys
from pathlib import Path

import pytest

from cuecard import limits
from cuecard.prompts.template import sandbox
from tests.prompts.support import compiled, failure, rendered


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
def test_every_runaway_is_refused_within_512_mib():
    from tests.prompts.runaways import TEMPLATES

    command = [sys.executable, "-m", "tests.prompts.runaways"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120)
    assert run.stdout.splitlines() == ["refused"] * len(TEMPLATES), run.stderr


@pytest.mark.parametrize("use", ["x | trim | upper | indent(2)", "x | tojson", "x | replace('a', 'b') ~ x"])
def test_the_largest_argument_passes_through_filters(use):
    assert len(rendered(f"{{{{ {use} }}}}", "arguments: [x]", x="a" * limits.ARGUMENT_BYTES)) >= limits.MIB


def test_the_rendered_limit_is_exact():
    largest = "a" * limits.ARGUMENT_BYTES
    assert len(rendered("{{ x }}" * 4, "arguments: [x]", x=largest)) == limits.RENDERED_BYTES
    assert "limit of 4 MiB" in str(failure(compiled("{{ x }}" * 4 + "!", "arguments: [x]"), {"x": largest}))


@pytest.mark.parametrize(
    ("includes", "part", "looks"),
    [
        (1, "{{ user.name }}" * 11, 0),
        (1, "{{ user.name }}" * 12, 1 + 12),
        (4, "{{ user.name }}" * 3, 1 + 4 * 3),
        (13, "Text", 1 + 13),
        (1, "{% include '_inner' %}", 1 + 1 + 1),
        (1, "{% for team in user.teams %}{% endfor %}", 1 + 1 + 2),
    ],
)
def test_partials_count_towards_the_work_that_needs_the_clock(monkeypatch, includes, part, looks):
    seen = []
    monkeypatch.setattr(sandbox, "clock", lambda quick: lambda: seen.append(1))
    rendered("Hello {% include '_part' %}" * includes, parts={"_part": part, "_inner": "{{ user.name }}"})
    assert len(seen) == looks
