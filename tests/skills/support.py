"""Skills to test with, as {path: content}. A path that ends in .sh is executable."""

import base64
import io
import stat
import zipfile

from cuecard.skills.reading import UnreadFile, read_skill
from cuecard.skills.version import source_of

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def main_file(name="pdf", body="Fill the form.\n", more=""):
    return f"---\nname: {name}\ndescription: Fills in PDF forms\n{more}---\n{body}"


def sample(name="pdf", **options):
    return {
        "SKILL.md": main_file(name, **options),
        "assets/logo.png": PNG,
        "notes/été #1.md": "one\r\ntwo",
        "notes/empty": "",
        "scripts/fill.sh": "#!/bin/sh\necho filled\n",
    }


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def bundle_of(files, folder="pdf"):
    tree = {path: UnreadFile.of(as_bytes(content), path.endswith(".sh")) for path, content in files.items()}
    return read_skill(tree, folder)


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(content))
        (folder / path).chmod(0o755 if path.endswith(".sh") else 0o644)
    return folder


def on_disk(folder):
    """{path: (bytes, whether it is executable)}"""
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))
        for path in folder.rglob("*")
        if path.is_file()
    }


def expected(files):
    return {path: (as_bytes(content), path.endswith(".sh")) for path, content in files.items()}


def zipped(files, prefix="", modes=None, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(prefix + path)
            entry.external_attr = (modes or {}).get(
                path, 0o100755 if path.endswith(".sh") else 0o100644
            ) << 16
            archive.writestr(entry, content, method)
    return packed.getvalue()


def private_key():
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return Ed25519PrivateKey.from_private_bytes(bytes(range(7, 231, 7))).private_bytes(*form).decode()


def assert_strict(skill):
    """The SDK's own server and client accept the skill as strict clients get it."""
    from mcp.extensions.skills.catalog import SkillCatalog

    (entry,) = SkillCatalog({f"{skill.name}/SKILL.md": skill.strict.main}).skills.values()
    assert entry.frontmatter == skill.strict.text.fields


def publish(site, token, files, audience="members", **options):
    """Upload and push one skill over REST."""
    bundle = bundle_of(files, "")
    contents = [base64.b64encode(bundle.read(file)).decode() for file in bundle.skill.bundled]
    assert site.rest("POST", "/blobs", token, json={"contents": contents}).is_success
    return site.push(token, {f"{bundle.skill.name}/SKILL.md": source_of(bundle.skill, audience)}, **options)
