"""Verifies an export of the audit trail without Countersign, as docs/audit.md describes.

python verify_audit.py trail.jsonl PUBLIC_KEY [earlier.jsonl]
"""

import hashlib
import json
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

CHECKPOINT = re.compile(rb'\{"checkpoint":(.*),"signature":"([0-9a-f]{128})"\}')


def lines_of(path: str) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        for line in file:
            yield line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")


def verify(lines: Iterator[bytes], key: Ed25519PublicKey, earlier: dict[str, Any] | None) -> int:
    """Returns the number of events."""
    head = bytes(32)
    for number, line in enumerate(lines, 1):
        if signed := CHECKPOINT.fullmatch(line):
            break
        event = line.partition(b',"event":')[2][:-1]
        head = hashlib.sha256(head + event).digest()
        if line != b'{"seq":%d,"hash":"%b","event":%b}' % (number, head.hex().encode(), event):
            sys.exit(f"line {number} was changed, removed or moved")
        if earlier and earlier["seq"] == number and earlier["hash"] != head.hex():
            sys.exit(f"the history up to line {number} was rewritten")
    else:
        sys.exit("the export does not end with a checkpoint")

    try:
        key.verify(bytes.fromhex(signed[2].decode()), b"countersign.checkpoint.v1\n" + signed[1])
    except InvalidSignature:
        sys.exit("the checkpoint was not signed with this key")
    checkpoint, count = json.loads(signed[1]), number - 1
    if (checkpoint["seq"], checkpoint["hash"]) != (count, head.hex()):
        sys.exit("the checkpoint is not for these events")
    if earlier and earlier["seq"] > count:
        sys.exit("the history was cut back")
    if any(lines):
        sys.exit("something follows the checkpoint")
    return count


def checkpoint_in(path: str) -> dict[str, Any]:
    (last,) = deque(filter(None, lines_of(path)), maxlen=1)
    return dict(json.loads(last)["checkpoint"])


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    public_key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(sys.argv[2]))
    events = verify(lines_of(sys.argv[1]), public_key, checkpoint_in(sys.argv[3]) if sys.argv[3:] else None)
    print(f"{events} events verified")
