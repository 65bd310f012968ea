"""Seeded prompts, skills, people and other tools' files, of varied length and in several scripts."""

import csv
import io
import json
import random

from tests.skills.support import PNG

TEXT = (
    "review the change for our customer and list each risk before release billing incident summary steps "
    "explain why tests fail then suggest a fix révision équipe größe Überblick señal política "
    "障害 報告 确认 задача отчёт مراجعة समीक्षा ✅"
)
WORDS = TEXT.split()
NAMES = ("Ada Okafor", "Zoë Müller", "José Núñez", "佐藤 花子", "Иван Петров", "Sam O'Neil", "Nguyễn Thị Mai")
ENDINGS = (
    "",
    '{% include "_style" %}',
    '{% include "_style" %}\n{% if user.teams %}I am in {{ user.teams | join(", ") }}.{% endif %}',
    '{% include "_style" %}\nI work as {{ user.attributes.job_title }}.',
    'Our office is in {{ user.team.attributes.office | default("Lagos") }}.',
)


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def prose(chance: random.Random) -> str:
    """Return about 1,000 characters. One text in twenty is five times that."""
    lines = 1 + int(chance.lognormvariate(2.2, 1))
    return "\n".join(f"{words(chance, chance.randint(4, 24))}." for _ in range(min(lines, 300)))


def team(number: int) -> str:
    return f"{('Payments', 'Données', 'Support')[number % 3]} {number}"


def prompt(number: int, edit: int = 0, audience: str = "members") -> str:
    """Three in five include `_style`, and one in five has a test."""
    chance = random.Random(number)
    arguments = ["topic", *chance.sample(["tone", "length", "reader", "source"], chance.randint(0, 3))]
    header = [f"description: {words(chance, chance.randint(3, 30))}", f"audience: {audience}", "arguments:"]
    header += [f"  - {{name: {name}, description: {words(chance, 5)}, default: any}}" for name in arguments]
    ending = chance.choice(ENDINGS)
    if chance.random() < 0.2:
        header += ["tests:", "  - {arguments: {topic: tax}, contains: [tax],"]
        header += ["     user: {attributes: {job_title: Analyst}}}"]
    blanks = " ".join(f"{{{{ {name} }}}}" for name in arguments)
    return "\n".join(["---", *header, "---", prose(chance), blanks, f"Edit {edit}.", ending, ""])


def skill(name: str, edit: int = 0) -> dict[str, str | bytes]:
    chance = random.Random(name)
    header = f"---\nname: {name}\ndescription: {words(chance, 25)}\n---\n"
    notes = {f"references/été-{n}.md": prose(chance) for n in range(1 + int(chance.lognormvariate(1.3, 1)))}
    return notes | {
        "SKILL.md": f"{header}{prose(chance)}\nEdit {edit}.\n",
        "scripts/run.sh": f"#!/bin/sh\necho {name} {edit}\n",
        "assets/logo.png": PNG + chance.randbytes(chance.randrange(50_000)),
    }


def people(count: int, teams: int, prefix: str = "p") -> str:
    chance = random.Random(0)
    rows = (
        (
            f"{prefix}{n}@example.com",
            f"{NAMES[n % len(NAMES)]} {n}",
            ";".join(team(each) for each in sorted({n % teams, *chance.sample(range(teams), n % 2)})),
            words(chance, 2),
            words(chance, 1),
        )
        for n in range(count)
    )
    return _sheet([("Email", "Name", "Teams", "Job title", "Department"), *rows])


def other_tools(count: int) -> dict[str, str]:
    """Return this many prompts, a quarter in each of four other tools' formats."""
    chance, numbers = random.Random(0), range(count // 4)
    claude = "---\ndescription: {}\nargument-hint: <file> [depth]\n---\n{}\nRead $0 to depth $1.\n"
    dotprompt = "---\ninput:\n  schema:\n    topic: string\n---\n%s\n{{#if topic}}On {{topic}}{{/if}}\n"
    rows = [(f"Sheet {n}", prose(chance) + " ${Language:Go}") for n in numbers]
    langfuse = [{"name": f"traced/{n}", "prompt": prose(chance) + " {{code}}"} for n in numbers]
    return {
        **{f"commands/command-{n}.md": claude.format(words(chance, 8), prose(chance)) for n in numbers},
        **{f"dot-{n}.prompt": dotprompt % prose(chance) for n in numbers},
        "prompts.csv": _sheet([("act", "prompt"), *rows]),
        "export.json": json.dumps(langfuse),
    }


def _sheet(rows: list[tuple[str, ...]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
