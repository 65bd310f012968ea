"""Who is asking, and the one check of what they may do."""

from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple

from cuecard.accounts.records import Role, Tenant, UserRecord
from cuecard.errors import Forbidden, InsufficientScope


class Scope(StrEnum):
    READ = "prompts:read"
    WRITE = "prompts:write"
    ADMIN = "admin"
    DRY_RUN = "push:dry-run"  # grants no permission: see `api/context.py`


class Permission(Enum):
    """Each value is the action in words, the lowest role that may do it, and the scope that a token needs."""

    USE = ("use prompts", Role.MEMBER, Scope.READ)
    WRITE = ("keep private prompts and propose changes", Role.MEMBER, Scope.WRITE)
    MANAGE_OWN_ACCOUNT = ("manage their own tokens and password", Role.MEMBER, Scope.WRITE)
    READ_LIBRARY = ("read every shared version", Role.EDITOR, Scope.READ)
    READ_USAGE = ("read usage", Role.EDITOR, Scope.READ)
    RELEASE = ("release to other people", Role.EDITOR, Scope.WRITE)
    PREVIEW_AS = ("preview as another person", Role.ADMIN, Scope.ADMIN)
    READ_AUDIT = ("read the audit log", Role.ADMIN, Scope.ADMIN)
    MANAGE_PEOPLE = ("manage people", Role.ADMIN, Scope.ADMIN)
    MANAGE_SETTINGS = ("change settings", Role.ADMIN, Scope.ADMIN)

    def __init__(self, words: str, role: Role, scope: Scope) -> None:
        self.words = words
        self.roles = frozenset(list(Role)[list(Role).index(role) :])
        self.least_role = role
        self.scope = scope


def scopes_of(role: Role) -> frozenset[str]:
    return frozenset(permission.scope.value for permission in Permission if role in permission.roles)


class CallerKind(StrEnum):
    PERSON = "person"
    SERVICE = "service"  # an account for automation, which acts only through tokens
    OPERATOR = "operator"  # runs the server, and has no account in the tenant


class TokenLimits(NamedTuple):
    """Where and until when the caller's token works."""

    audiences: frozenset[str]
    expires: float


@dataclass(frozen=True, slots=True)
class Caller:
    """Someone whose identity is established. An anonymous request has no caller."""

    tenant: Tenant
    user: UserRecord | None  # none for the operator
    scopes: frozenset[str]
    door: str  # mcp, rest, console, oauth, scim or cli
    token_id: str | None = None
    client: str | None = None  # the app or token label, for usage counts
    token_limits: TokenLimits | None = None  # none without a token
    operator_name: str = "operator"  # what the audit log calls a caller who has no account

    @classmethod
    def operator(cls, tenant: Tenant, door: str = "cli", name: str = "operator") -> "Caller":
        """Return a caller with an admin's rights and no account: the operator, or the system in `name`."""
        return cls(tenant, None, scopes_of(Role.ADMIN), door, operator_name=name)

    @classmethod
    def signed_in(cls, tenant: Tenant, user: UserRecord, door: str) -> "Caller":
        """Return the person themselves, with no token to narrow their role. Every sign-in passes here."""
        tenant.require_open()
        user.require_person("sign in")
        return cls(tenant, user, scopes_of(user.role), door)

    @property
    def kind(self) -> CallerKind:
        if self.user is None:
            return CallerKind.OPERATOR
        return CallerKind.SERVICE if self.user.service else CallerKind.PERSON

    @property
    def account(self) -> UserRecord:
        """The caller's own record, for actions that make no sense without one."""
        if self.user is None:
            raise Forbidden("The operator has no account. Sign in as a person to do this")
        return self.user

    @property
    def role(self) -> Role:
        return Role.ADMIN if self.user is None else self.user.role

    @property
    def user_id(self) -> str | None:
        return None if self.user is None else self.user.id

    @property
    def name(self) -> str:
        """What the audit log and notifications call the caller."""
        return self.operator_name if self.user is None else self.user.email

    @property
    def signature(self) -> dict[str, str | None]:
        """The caller's columns in an audit entry."""
        return {"tenant": self.tenant.slug, "actor_id": self.user_id, "actor": self.name, "door": self.door}

    def may(self, permission: Permission) -> bool:
        return self.role in permission.roles and permission.scope in self.scopes

    def require_not_service(self, action: str) -> None:
        if self.kind is CallerKind.SERVICE:
            self.account.require_person(action)

    def require(self, permission: Permission) -> None:
        if self.may(permission):
            return
        if self.role in permission.roles:
            raise InsufficientScope(permission.scope)
        raise Forbidden(
            f"It takes the {permission.least_role} role to {permission.words}; yours is {self.role}"
        )
