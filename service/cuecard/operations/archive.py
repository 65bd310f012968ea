"""The file that holds a backup or an export: gzipped JSON lines.

The first line is a `Header`, and each other is `{"table": ..., "row": {...}}`, parents before children. A
column that is NULL is left out, and bytes are in base64.
Gzip's own checksum shows whether the file is whole.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any, Literal

import orjson
from pydantic import BaseModel, ValidationError

from cuecard.errors import Invalid

LONGEST_HEADER = 1_000

TableRow = tuple[str, Mapping[str, Any]]  # a table's name, and one of its rows


class Header(BaseModel):
    cuecard: Literal["backup", "tenant export"]
    revision: str  # of the schema
    made_at: datetime


def write(file: IO[bytes], header: Header, records: Iterable[TableRow]) -> int:
    """Write the header and the records, and return the number of rows."""
    # Not a `with` block: after a failure the file must lack gzip's ending, or it would pass for whole.
    packer = zlib.compressobj(wbits=31)
    file.write(packer.compress(header.model_dump_json().encode() + b"\n"))
    count = 0
    for table, row in records:
        file.write(packer.compress(orjson.dumps({"table": table, "row": row}, default=_in_base64) + b"\n"))
        count += 1
    file.write(packer.flush())
    return count


def _in_base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def read(file: IO[bytes]) -> tuple[Header, Iterator[tuple[TableRow, int]]]:
    """Read the header, then lazily each record with its size in bytes."""
    lines = gzip.GzipFile(fileobj=file)
    with _naming_damage():
        try:
            header = Header.model_validate_json(lines.readline(LONGEST_HEADER))
        except (gzip.BadGzipFile, ValidationError):
            raise Invalid(
                "That is not a Cuecard backup, which is a gzip file from `cuecard backup`"
            ) from None
    return header, _records(lines)


def _records(lines: Iterable[bytes]) -> Iterator[tuple[TableRow, int]]:
    with _naming_damage():
        for line in lines:
            record = json.loads(line)  # orjson refuses half a surrogate pair, which a JSON column can hold
            yield (str(record["table"]), dict(record["row"])), len(line)


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise Invalid("The backup is truncated: it ends too soon. Copy it again") from None
    except (gzip.BadGzipFile, zlib.error, ValueError, KeyError, TypeError):
        raise Invalid("The backup is damaged. Copy it again, or use another") from None
