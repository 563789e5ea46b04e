"""Encrypt plain checkpoints and turns on their way, so that they arrive as encrypted ones."""

import hmac
from collections.abc import Iterator

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.pooled import encode_list, name_of, read_frame, with_list_digest
from friendpack.crypto.age import encrypt_bytes
from friendpack.crypto.keys import EncryptTo
from friendpack.keep.sync.bundles.publish import Member
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.store.bundle import SentCheckpoint
from friendpack.store.turns import Step, Turn
from friendpack.system.state import digest_secret


class SealedFrames:
    """Age gives other bytes each time, so a frame is known there by a tag of the plain one.

    The tag is keyed, because the plain frame's own digest could confirm a guess at a file.
    """

    def __init__(self, bundles: Bundles) -> None:
        self._pool = bundles.copies.store.pool
        self._secret = digest_secret()
        indexes = bundles.counting.values()
        self._by_tag = {tag: name for index in indexes for tag, name in index.sealed.items()}

    def not_there(self, names: list[str], encryption: EncryptTo) -> set[str]:
        tags = self._tags(names, encryption.recipients)
        return {name for name, tag in zip(names, tags, strict=True) if tag not in self._by_tag}

    def lacking(self, names: list[str], encryption: EncryptTo) -> Iterator[Member]:
        """Encrypt the frames of a plain list that are not there. The last of them never is."""
        tags = self._tags(names[:-1], encryption.recipients)
        for name, tag in zip(names, tags, strict=False):
            if tag not in self._by_tag:
                sealed = encrypt_bytes(read_frame(self._pool.frames, name), encryption)
                self._by_tag[tag] = name_of(sealed)
                yield Member(sealed, tag=tag)
        listed = name_of(encode_list(map(self._by_tag.__getitem__, tags)))
        last = with_list_digest(read_frame(self._pool.frames, names[-1]), listed)
        yield Member(encrypt_bytes(last, encryption))

    def list_there(self, names: list[str], sent: SentCheckpoint) -> list[str]:
        """What a plain list has become in a copy, as far as the frames there still tell."""
        tags = self._tags(names[:-1], sent.card.recipients)
        return [*(self._by_tag.get(tag, "") for tag in tags), sent.last_frame]

    def _tags(self, names: list[str], recipients: tuple[str, ...]) -> list[str]:
        key = hmac.digest(self._secret, jsonio.dumps(sorted(recipients)), "sha256")
        return [hmac.digest(key, name.encode(), "sha256").hex()[:24] for name in names]


def sealed_turn(turn: Turn, encryption: EncryptTo) -> Turn:
    def seal(words: str) -> bytes:
        return encrypt_bytes(words.encode(errors="replace"), encryption) if words else b""

    def sealed_step(step: Step) -> Step:
        if not step.edits:
            return step
        return replace(step, edits=(), sealed=encrypt_bytes(jsonio.dumps(step.edits), encryption))

    return replace(
        turn,
        conversation="",
        prompt="",
        sealed_conversation=turn.sealed_conversation or seal(turn.conversation),
        sealed_prompt=turn.sealed_prompt or seal(turn.prompt),
        steps=tuple(map(sealed_step, turn.steps)),
        hand_edits=tuple(replace(edits, paths=()) for edits in turn.hand_edits),
    )
