"""Other people's verifying keys. A key has one algorithm, so a token never chooses how it is checked."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import jwt
import orjson
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from cryptography.x509 import load_pem_x509_certificate

from cuecard.errors import Invalid
from cuecard.tokens.verifying import reasons
from cuecard.web.problems import BadToken

MOST_KEYS = 100
# For `nbf` and `iat`: another company's clock is further from ours than a replica's is.
SKEW_SECONDS = 60

_CURVES = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
# PyJWT lets most of these out for a JWK that is damaged or of a kind that it does not know.
_UNREADABLE = (
    jwt.PyJWTError,
    UnsupportedAlgorithm,
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    NotImplementedError,
)


@dataclass(frozen=True, slots=True)
class VerifyingKey:
    material: Any = field(repr=False)
    algorithm: str
    id: str | None = None


def secret_key(secret: str, algorithm: str | None) -> VerifyingKey:
    algorithm = _choose(algorithm, ["HS256", "HS384", "HS512"])
    if len(secret.encode()) < (shortest := int(algorithm[2:]) // 8):
        raise Invalid(f"A secret for {algorithm} needs at least {shortest} characters")
    try:
        return VerifyingKey(jwt.get_algorithm_by_name(algorithm).prepare_key(secret), algorithm)
    except jwt.InvalidKeyError:
        raise Invalid("That is a key, not a shared secret. Give it as the public key") from None


def public_key(text: str, algorithm: str | None) -> VerifyingKey:
    """Read a public key from PEM (a key or a certificate) or from one JWK."""
    if "PRIVATE KEY" in text:
        raise Invalid("That is a private key. Give its public half: openssl pkey -pubout -in FILE")
    if text.lstrip().startswith("{"):
        return _pasted_jwk(text, algorithm)
    try:
        if "BEGIN CERTIFICATE" in text:
            return _key(load_pem_x509_certificate(text.encode()).public_key(), algorithm)
        return _key(load_pem_public_key(text.encode()), algorithm)
    except _UNREADABLE:
        raise Invalid("The public key must be UTF-8 text: a PEM key, a PEM certificate or one JWK") from None


def keys_in(key_set: Mapping[str, Any]) -> list[VerifyingKey]:
    """The usable signing keys of a JWKS. Secrets are not among them: a published one proves nothing."""
    listed, keys = key_set.get("keys"), []
    for jwk in listed[:MOST_KEYS] if isinstance(listed, list) else ():
        with suppress(Invalid, *_UNREADABLE):
            if (
                jwk.get("use", "sig") == "sig"
                and "verify" in jwk.get("key_ops", ["verify"])
                and "d" not in jwk
            ):
                keys.append(_key(jwt.PyJWK(jwk).key, jwk.get("alg"), jwk.get("kid")))
    return keys


def verified_claims(token: str, keys: Sequence[VerifyingKey], audiences: Collection[str]) -> dict[str, Any]:
    """Checks signature, audience and dates. The caller checks `iss`, by which it chose the keys."""
    if not keys:
        raise BadToken("The token is not signed by a key of its issuer")
    with reasons():
        for key in keys[:-1]:
            with suppress(jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
                return _decode(token, key, audiences)
        return _decode(token, keys[-1], audiences)


def _decode(token: str, key: VerifyingKey, audiences: Collection[str]) -> dict[str, Any]:
    claims = jwt.decode(
        token,
        key.material,
        [key.algorithm],
        audience=audiences,
        leeway=SKEW_SECONDS,
        options={"require": ["iss", "sub", "aud", "exp"]},
    )
    subject, expires = claims["sub"], claims["exp"]
    if not (0 < len(subject) <= 255 and subject.isprintable()):
        raise BadToken("The token's subject must be from 1 to 255 printable characters")
    if isinstance(expires, str) or expires > 1e11:
        raise BadToken("The token's exp must be a number of seconds since 1970")
    return claims


def _pasted_jwk(text: str, algorithm: str | None) -> VerifyingKey:
    try:
        jwk = orjson.loads(text)
        if "keys" in jwk:
            raise Invalid("That is a key set. Give one of its keys, or the set's URL")
        return _key(jwt.PyJWK(jwk).key, algorithm or jwk.get("alg"))
    except orjson.JSONDecodeError as error:
        raise Invalid(f"The JWK is not valid JSON at line {error.lineno}: {error.msg}") from None
    except _UNREADABLE:
        raise Invalid(
            "The JWK needs kty, then n and e, or crv and its point, as its issuer wrote them"
        ) from None


def _key(material: object, algorithm: str | None, key_id: str | None = None) -> VerifyingKey:
    if isinstance(material, rsa.RSAPublicKey) and material.key_size >= 2048:
        fitting = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
    elif isinstance(material, ec.EllipticCurvePublicKey) and material.curve.name in _CURVES:
        fitting = [_CURVES[material.curve.name]]
    elif isinstance(material, ed25519.Ed25519PublicKey):
        fitting = ["EdDSA"]
    else:
        raise Invalid("Use a public key: RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519")
    return VerifyingKey(material, _choose(algorithm, fitting), key_id)


def _choose(algorithm: str | None, fitting: Sequence[str]) -> str:
    for name in fitting:
        if algorithm is None or name.lower() == algorithm.lower():
            return name
    raise Invalid(f"That key signs with {' or '.join(fitting)}, not {algorithm}")
