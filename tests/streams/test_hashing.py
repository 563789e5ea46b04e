"""Hashing counts what passes through it."""

import hashlib
import io

from friendpack.streams.hashing import Hashing, hash_of


def test_bytes_reach_the_sink_and_are_hashed_on_the_way():
    sink = io.BytesIO()
    hashing = Hashing(sink)
    for chunk in (b"ab", b"", b"c"):
        hashing.write(chunk)
    assert (sink.getvalue(), hashing.size) == (b"abc", 3)
    assert hashing.sha256 == hash_of([b"a", b"bc"]).sha256 == hashlib.sha256(b"abc").hexdigest()
