"""Whatever is accepted comes out of Python's mail parser as it went in, but for white space at the edges."""

import base64
import re

import pytest
from hypothesis import HealthCheck, assume, given, seed, settings
from hypothesis import strategies as st

from blackbox.harness.agent import email, parsed
from blackbox.harness.relay import parse_mail

# Unicode's White_Space, which is narrower than what str.strip() removes.
SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
AWKWARD = [*"\"'\\,;:<>()@.=?_%*", " ", "  ", "=?utf-8?q?x?=", "=20", "From ", "é", "e\u0301", "日本語", "שלום", "🙂"]
LINE_ENDS = ["\n", "\r\n", "\r", "\n.\n", " \n", "\t", "\n--=_mixed\n"]


def texts(*extra, longest=12):
    piece = st.sampled_from([*AWKWARD, *extra]) | st.text(st.characters(codec="utf-8"), max_size=4)
    word = st.sampled_from(["refund", "x" * 80, "ü" * 40])
    return st.lists(piece | word, min_size=1, max_size=longest).map("".join).filter(lambda text: text.strip(SPACE))


def for_all(**strategies):
    # The tenant may be shared: no example depends on another.
    allowed = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow, HealthCheck.filter_too_much]
    chosen = settings(max_examples=150, deadline=None, database=None, suppress_health_check=allowed)
    return lambda test: seed(1)(chosen(given(**strategies)(test)))


@pytest.fixture
def round_trip(agent):
    def through(**arguments):
        response = agent.http.post("/v1/proposals", json=email(**arguments))
        assume(response.status_code != 422)
        payload = agent.payload(parsed(response))
        assert payload.isascii()
        assert all(len(line) <= 998 and not re.search(b"[\r\n]", line) for line in payload.split(b"\r\n"))
        message = parse_mail(payload)
        assert not [defect for part in message.walk() for defect in part.defects]
        return message

    return through


@for_all(names=st.lists(texts(longest=6), min_size=1, max_size=3))
def test_names(round_trip, names):
    to = [{"name": name, "email": f"jo{index}@customer.example"} for index, name in enumerate(names)]

    found = [(mailbox.display_name, mailbox.addr_spec) for mailbox in round_trip(to=to)["to"].addresses]

    assert found == [(re.sub(f"[{SPACE}]+", " ", entry["name"]).strip(" "), entry["email"]) for entry in to]


@for_all(subject=texts())
def test_subjects(round_trip, subject):
    assert round_trip(subject=subject)["subject"] == subject.strip(SPACE).replace("\t", " ")


@for_all(text=texts(*LINE_ENDS, longest=40), has_file=st.booleans())
def test_bodies(round_trip, text, has_file):
    message = round_trip(text=text, attachments=[{"filename": "a.txt", "text": "a"}] * has_file)

    found = message.get_body(["plain"]).get_content().replace("\r\n", "\n")

    assert found.rstrip("\n") == re.sub("\r\n?", "\n", text).rstrip("\n")


@for_all(
    stem=texts(longest=4),
    extension=st.sampled_from(["", ".txt", ".pdf", ".eml"]),
    content=st.binary(min_size=1, max_size=300) | texts(*LINE_ENDS).map(str.encode),
)
def test_files(round_trip, stem, extension, content):
    name = (stem + extension).strip(SPACE).replace("\t", " ")
    # Of a path, only the last part is kept.
    assume(not re.search(r"[/\\]", name))
    file = {"filename": stem + extension, "content_base64": base64.b64encode(content).decode()}

    (found,) = round_trip(attachments=[file]).iter_attachments()

    assert (found.get_filename(), found.get_payload(decode=True)) == (name, content)
