"""Tenants that look alike, and the checks that follow each of their requests."""

import gzip
import io
from contextlib import contextmanager

from click.testing import CliRunner

from cuecard.admin.tenant_deletion import delete_tenant
from cuecard.cli import main
from cuecard.operations.backup import export_tenant
from tests.support.marked import GUEST, ROLES, MarkedTenant, marks_in, rows_by_tenant
from tests.support.site import ERAS


class Neighbours:
    def __init__(self, site, slugs):
        self.site = site
        self.tenants = [MarkedTenant(site, slug) for slug in slugs]
        self._rows = rows_by_tenant(site.database)

    def call(self, request, tenant, role, ids_from, url="/mcp", **chosen):
        """A URL that names a tenant names that of `ids_from`."""
        blanks = tenant.blanks(role or "member", ids_from, mcp=url.format(ids_from.slug), **chosen)
        reply = tenant.send(request.filled(blanks), role)
        allowed = {tenant.mark, tenant.private_mark(role)} if role else set()
        if request.interface in ERAS and "public" in url:
            allowed = {ids_from.mark}
        elif request.interface in ERAS and "{}" in url and ids_from is not tenant:
            allowed = set()
        sent = marks_in(str(request.filled(blanks).values))
        # A reply may repeat what it was sent, and that is only ever the sender's own.
        assert marks_in(reply.text + str(reply.headers)) <= allowed | sent, (
            f"{request} shows another's data to {role}: {reply.text}"
        )
        assert reply.status_code < 500, (request, reply.text)
        writes = "edit" in repr(request) or "feedback" in repr(request)
        if request.method != "GET" and (request.interface not in ERAS or writes):
            self.check_only_changed(tenant)
        return reply

    def operate(self, command, tenant, ids_from):
        words = command.format(guest=GUEST, mark=tenant.mark, **ids_from.ids["admin"]).split()
        result = CliRunner().invoke(main, [*words, "--tenant", tenant.slug], catch_exceptions=False)
        assert result.exit_code in (0, 1) and marks_in(result.output) <= {tenant.mark}, result.output
        self.check_only_changed(tenant)

    def check_only_changed(self, tenant):
        before, self._rows = self._rows, rows_by_tenant(self.site.database)
        changed = {slug for slug in before if before[slug] != self._rows.get(slug)}
        assert changed <= {tenant.slug}, f"{tenant.slug} changed another tenant: {changed}"

    def delete(self, tenant):
        with self.site.database.write(tenant.slug) as tx:
            delete_tenant(tx, tenant.slug)
        self.check_only_changed(tenant)

    @contextmanager
    def another(self, slug):
        tenant = MarkedTenant(self.site, slug)
        self.check_only_changed(tenant)
        yield tenant
        self.delete(tenant)

    def check_exports(self):
        for tenant in self.tenants:
            with self.site.database.read() as tx:
                export_tenant(tx, tenant.slug, file := io.BytesIO())
            found = marks_in(gzip.decompress(file.getvalue()).decode())
            assert tenant.mark in found and found <= {tenant.mark, *map(tenant.private_mark, ROLES)}
