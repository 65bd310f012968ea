"""One sync of one library."""

import time
from collections.abc import Sequence
from pathlib import Path

from cuecard.client.sync import disk
from cuecard.client.sync.apps import TargetFolder
from cuecard.client.sync.folders import LibraryFolders, SyncReport
from cuecard.client.sync.items import OfferedItem
from cuecard.client.sync.source import LibrarySource, Manifest
from cuecard.client.sync.state import FollowedLibrary, SyncState
from cuecard.errors import CuecardError, Invalid, Unauthenticated, Unavailable
from cuecard.skills.paths import printable

BRIEFING_LENGTH = 9_000  # Claude Code and Codex cut a hook's text at about 10,000
DAY_SECONDS = 24 * 3600


def sync_library(state: SyncState, source: LibrarySource, targets: Sequence[TargetFolder]) -> SyncReport:
    """Make the targets match what the person gets. No failure but a closed account removes anything."""
    subscription = state.subscriptions.setdefault(source.url, FollowedLibrary())
    folders = LibraryFolders(state, source.url)
    report = folders.report
    subscription.offline, subscription.notices = False, []
    try:
        _update(state, source, folders, targets)
    except Unauthenticated as error:
        if error.code == "account_closed":
            folders.remove_all()
            subscription.briefing = subscription.digest = subscription.reported = ""
            notice = (
                f"Your account at {source.url} is disabled or gone, so its skills were removed. "
                f"To remove the connection too, run: cuecard connect --undo {source.url}"
            )
        else:
            notice = (
                f"You are not signed in, so your skills stay as they are. Run: cuecard login {source.url}"
            )
        subscription.notices.append(notice)
        report.failures.append(notice)
    except (CuecardError, OSError) as error:
        subscription.offline = isinstance(error, Unavailable)
        report.failures.append(f"{str(error).rstrip('.')}. Your skills stay as they are.")
    subscription.notices += [line for line in report.kept if line.startswith("Kept")]
    return report


def _update(
    state: SyncState, source: LibrarySource, folders: LibraryFolders, targets: Sequence[TargetFolder]
) -> None:
    subscription, report = state.subscriptions[source.url], folders.report
    if not folders.intact or folders.layout(targets) != subscription.layout:
        subscription.digest = ""
    manifest = _ask(state, source, folders, subscription.digest)
    if manifest.items is None:
        return
    subscription.digest = ""
    items = _safe(manifest.items, report)
    for target in targets:
        try:
            folders.update(target, items, source)
        except OSError as error:
            report.failures.append(f"Could not write to {target.path}: {error.strerror}")
    if not report.kept and not report.failures:
        subscription.digest, subscription.layout = manifest.digest, folders.layout(targets)
    if _on_disk(state, source, folders) is not None:
        _ask(state, source, folders, manifest.digest)


def _ask(state: SyncState, source: LibrarySource, folders: LibraryFolders, known: str) -> Manifest:
    """Fetch the manifest, and with the same request tell the server of any news about this disk."""
    subscription, on_disk = state.subscriptions[source.url], _on_disk(state, source, folders)
    manifest = source.manifest(
        known=known,
        briefing_limit=BRIEFING_LENGTH // max(1, len(state.connected)),
        on_disk=None if on_disk is None else {"computer": state.computer, "skills": on_disk},
    )
    subscription.briefing = manifest.briefing
    if on_disk is not None:
        subscription.reported = _daily(on_disk)
    return manifest


def _on_disk(state: SyncState, source: LibrarySource, folders: LibraryFolders) -> list[object] | None:
    """Return the skills' versions, or None if the server has been told of them today."""
    copies = {
        (each.id, each.version, bool(folders.edited) and Path(place, name) in folders.edited)
        for place, name, each in state.written_for(source.url)
        if each.kind == "skill"
    }
    found: list[object] = [dict(zip(("id", "version", "edited"), c, strict=True)) for c in sorted(copies)]
    return None if _daily(found) == state.subscriptions[source.url].reported else found


def _daily(on_disk: list[object]) -> str:
    return disk.digest_of([time.time() // DAY_SECONDS, on_disk])


def _safe(items: list[OfferedItem], report: SyncReport) -> list[OfferedItem]:
    safe = []
    for item in items:
        try:
            item.check()
            safe.append(item)
        except Invalid as error:
            report.failures.append(f"Refused {printable(item.name)}, as the server sent it. {error}")
    return safe
