"""`python -m benchmarks [SECTION]...` prints its tables. With --publish it also rewrites the manual's."""

import os
import platform
import re
import resource
import shutil
import signal
import sys
import time
import traceback
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import click

from benchmarks import compare, scale
from benchmarks.features import (
    commands,
    interfaces,
    largest,
    neighbours,
    provisioning,
    reports,
    skills,
    sources,
)
from benchmarks.load import DRIVER_CORE
from benchmarks.results import Results, table
from benchmarks.tenfold.timing import tenfold

SECTIONS = {
    "company": compare.rates,
    "differences": compare.differences,
    "everyday": commands.everyday,
    "unchanged-push": commands.unchanged_push,
    "largest": largest.largest,
    "scale": scale.large_install,
    "neighbours": neighbours.neighbours,
    "skills": skills.rates,
    "skills-memory": skills.memory,
    "sources": sources.live_data,
    "bulk": commands.bulk,
    "interfaces": interfaces.interfaces,
    "tenfold": tenfold,
}
# These run only when they are named.
EXTRAS = {"reports": reports.reports, "scim": provisioning.provisioning}
README = Path(__file__).parents[1] / "README.md"
MANUAL = README.with_name("docs") / "performance.md"
TARGETS = ["Work, on one core", "Target", "Measured", "Result"]


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*SECTIONS, *EXTRAS]))
@click.option("--publish", is_flag=True, help="Write the figures into docs/ and the README.")
def main(sections: tuple[str, ...], publish: bool) -> None:
    """Measure Cuecard on loopback: the main sections, unless some are named."""
    if not shutil.which("wrk"):
        raise click.ClickException("Install wrk first")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    os.sched_setaffinity(0, {DRIVER_CORE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    targets, failed, machine = [], [], _machine()
    for name in sections or SECTIONS:
        started = time.monotonic()
        try:
            results = (SECTIONS | EXTRAS)[name]()
        except Exception:  # the other sections are still worth having
            traceback.print_exc()
            failed.append(name)
            continue
        targets += results.targets
        print(f"## {name}\n\n{table(results.rows)}\n", flush=True)
        print(f"({name} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
        if publish:
            _publish(name, results, machine, targets, keep_others=bool(sections))
    print(f"## targets\n\n{table([TARGETS, *targets])}")
    if failed:
        raise click.ClickException(f"These sections failed: {', '.join(failed)}")


def _publish(section: str, results: Results, machine: str, targets: list, keep_others: bool) -> None:
    """Replace the section's table, if the manual has it, and the targets that have been measured so far."""
    lines = _block("targets").search(MANUAL.read_text())[0].strip().splitlines()[2:] if keep_others else []
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] + targets
    judged = table([TARGETS, *{row[0]: row for row in rows}.values()])
    for name, text in {"machine": machine, section: table(results.rows), "targets": judged}.items():
        _fill(MANUAL, name, f"\n{text}\n")
    if results.chart:
        MANUAL.with_suffix(".svg").write_text(results.chart)
    if results.headline:
        _fill(README, "headline", results.headline)


def _fill(page: Path, name: str, text: str) -> None:
    page.write_text(_block(name).sub(lambda _: text, page.read_text()))


def _block(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->).*?(?=<!-- end -->)", re.DOTALL)


def _machine() -> str:
    processor = (
        re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1] or platform.machine()
    )
    packages = ", ".join(f"{name} {version(name)}" for name in ("mcp", "fastmcp", "uvicorn"))
    return (
        f"Measured on {datetime.now(UTC):%Y-%m-%d}: {processor}, {os.cpu_count()} cores, Linux, "
        f"Python {platform.python_version()}, {packages}. Load at the start: {os.getloadavg()[0]:.1f}."
    )


main()
