"""Write a JSONL transcript as coding assistants keep them: a home folder's path in every record."""

import json
import random
import uuid

from tests.bench.workload import REQUESTS, library_sources

SIZE = 50_000_000


def write_transcript(path, escaped=False):
    rng = random.Random(0)
    texts = [body.decode(errors="ignore").splitlines() for body in library_sources().values()]
    path.parent.mkdir(parents=True)
    with path.open("wb") as log:
        while log.tell() < SIZE:
            listing = (f"{n:6}→{line}" for n, line in enumerate(rng.choice(texts)[:100], 1))
            for role, text in (("user", rng.choice(REQUESTS)), ("assistant", "\n".join(listing))):
                record = {
                    "uuid": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
                    "cwd": "/Users/hanako/work/app",
                    "message": {"role": role, "content": text},
                }
                log.write(json.dumps(record, ensure_ascii=escaped).encode() + b"\n")
