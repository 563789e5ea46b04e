"""A range of a larger store of bytes behaves as a file of just those bytes."""

import io
import os
import random

from friendpack.streams.ranges import RangeFile
from tests.support.steps import noise


def test_seeks_and_reads_agree_with_a_file_in_memory():
    data, rng = noise(300), random.Random(0)
    ranged = RangeFile(lambda offset, size: data[offset : offset + size], range(100, 200))
    model = io.BytesIO(data[100:200])
    for _ in range(500):
        whence = rng.choice([os.SEEK_SET, os.SEEK_CUR, os.SEEK_END])
        offset = rng.randrange(130) if whence == os.SEEK_SET else rng.randrange(-130, 30)
        assert ranged.seek(offset, whence) == model.seek(offset, whence)
        size = rng.choice([-1, 0, 1, 40, 500])
        assert (ranged.read(size), ranged.tell()) == (model.read(size), model.tell())
