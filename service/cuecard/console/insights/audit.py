"""The audit log."""

from datetime import date

from starlette.responses import Response

from cuecard.console.context import PageContext
from cuecard.errors import Invalid
from cuecard.reports.audit import AuditEntry, AuditFilter, read_audit

_INTERNAL = ("through", "token", "change", "webhook", "delivery")  # details that only the export has
# An action that is not here is shown by its own name.
_ACTIONS = {
    "sign_in": "signed in",
    "sign_in.fail": "failed to sign in as",
    "identity.link": "linked a company sign-in to",
    "identity.unlink": "unlinked the company sign-in of",
    "token.reuse": "sent a spent token again, which ended the sign-in",
    "user.erase": "erased",
    "sign_out": "signed out",
    "password.set": "set the password of",
    "password.reset": "reset the password of",
    "prompt.release": "released",
    "prompt.rollback": "rolled back",
    "prompt.withdraw": "withdrew",
    "prompt.hide": "hid",
    "prompt.archive": "archived",
    "prompt.restore": "restored",
    "prompt.rename": "renamed a prompt to",
    "prompt.repin": "updated the snippets or documents in",
    "prompt.upgrade": "upgraded Cuecard, which changed someone's text of",
    "prompt.private": "changed",
    "prompt.preview": "previewed a prompt as",
    "proposal.open": "opened proposal",
    "proposal.approve": "approved proposal",
    "proposal.reject": "turned down proposal",
    "proposal.withdraw": "withdrew proposal",
    "source.add": "added the source",
    "source.set": "changed the source",
    "source.remove": "removed the source",
    "source.try": "tried a source as",
    "sso.set": "set up company sign-in with",
    "sso.remove": "removed company sign-in with",
    "team.add": "added the team",
    "team.set": "changed the details of the team",
    "team.rename": "renamed a team to",
    "team.delete": "deleted the team",
    "tenant.add": "created the organisation",
    "tenant.suspend": "suspended the organisation",
    "tenant.resume": "resumed the organisation",
    "issuer.add": "began to accept tokens from",
    "issuer.remove": "stopped accepting tokens from",
    "tenant.set": "changed the settings of",
    "token.create": "made a token for",
    "token.revoke": "revoked the token",
    "user.add": "added",
    "user.set": "changed",
    "user.invite": "invited",
    "attribute.remove": "removed from everyone the detail",
    "password.forgot": "asked for a password link for",
    "scim.token": "made a provisioning token for",
    "scim.revoke": "turned off provisioning for",
    "scim.adopt": "began to manage",
    "scim.delete": "stopped providing",
    "mail.test": "sent a test mail to",
    "webhook.add": "added a webhook to",
    "webhook.remove": "removed the webhook to",
    "webhook.test": "tested the webhook to",
    "webhook.resend": "sent a delivery again to",
    "model.set": "set up the model",
    "model.remove": "removed the model",
    "case.keep": "kept a case for",
    "case.remove": "removed a case of",
    "feedback.mark": "marked the feedback note",
}


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        found = read_audit(ctx.caller, tx, _wanted(ctx), ctx.window)
    rows = [(each, _ACTIONS.get(each.action, each.action), _details(ctx, each)) for each in found.items]
    return ctx.page("insights/audit", found=found, rows=rows)


def download(ctx: PageContext) -> Response:
    wanted = _wanted(ctx)
    return ctx.download(
        "audit", ctx.format, AuditEntry, lambda tx, at: read_audit(ctx.caller, tx, wanted, at)
    )


def _wanted(ctx: PageContext) -> AuditFilter:
    try:
        since, until = (date.fromisoformat(day) if day else None for day in map(ctx.text, ("since", "until")))
    except ValueError:
        raise Invalid("Write a date as 2027-01-31") from None
    return AuditFilter(ctx.text("actor"), ctx.text("action"), ctx.text("target"), None, since, until)


def _details(ctx: PageContext, entry: AuditEntry) -> str:
    def shown(key: str, value: object) -> str:
        if key == "audience":
            return f"for {ctx.say.who(str(value))}"
        if isinstance(value, bool):
            value = "yes" if value else "no"
        return f"{key.replace('_', ' ')}: {', '.join(map(str, value)) if isinstance(value, list) else value}"

    return " · ".join(
        shown(key, value)
        for key, value in entry.details.items()
        if value not in (None, []) and key not in _INTERNAL
    )
