"""The example verifier shares no code with the product, and must agree with it."""

import subprocess
import sys

import pytest

from blackbox.harness.agent import email
from blackbox.harness.installation import BINARY, ROOT
from blackbox.harness.tenant import Tenant

TAMPERINGS = {
    "edited": (lambda lines: [lines[0], lines[1].replace("operator", "system"), *lines[2:]], "line 2 "),
    "removed": (lambda lines: lines[:1] + lines[2:], "line 2 "),
    "moved": (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], "line 2 "),
    "shortened": (lambda lines: lines[:-2] + lines[-1:], "not for these events"),
    "unsigned": (lambda lines: lines[:-1], "does not end with a checkpoint"),
    "backdated": (lambda lines: [*lines[:-1], lines[-1].replace('"at":"2', '"at":"1')], "not signed"),
    "extended": (lambda lines: [*lines, lines[0]], "follows"),
}


@pytest.fixture
def verify(countersign, tmp_path):
    def fault_in(export, earlier=None):
        trail, kept, key = tmp_path / "trail.jsonl", tmp_path / "earlier.jsonl", countersign.run("audit", "key")
        trail.write_text(export)
        kept.write_text(earlier or "")
        example = [sys.executable, ROOT / "examples/verify_audit.py", trail, key, *[kept] * bool(earlier)]
        product = [BINARY, "audit", "verify", trail, "--public-key", key, *["--checkpoint", kept] * bool(earlier)]
        found = subprocess.run(example, capture_output=True, text=True)
        assert found.returncode == subprocess.run(product, capture_output=True).returncode
        return found.stderr

    return fault_in


def test_an_export_verifies_and_each_tampering_is_found(desk, verify):
    desk.tenant.add_reviewer("zoe", "--group", "légal")
    desk.carry_out(email())
    export = desk.tenant.run("audit", "export")

    assert verify(export) == verify("\ufeff" + export.replace("\n", "\r\n") + "\r\n\r\n") == ""
    for name, (tamper, words) in TAMPERINGS.items():
        assert words in verify("\n".join(tamper(export.splitlines()))), name


def test_an_earlier_checkpoint_finds_another_history(countersign, tenant, verify):
    first, second = tenant.run("audit", "export"), tenant.run("audit", "export")

    assert verify(second, earlier=first) == verify(second, earlier=first.splitlines()[-1]) == ""
    assert "cut back" in verify(first, earlier=second)
    assert "rewritten" in verify(second, earlier=Tenant(countersign).run("audit", "export"))
