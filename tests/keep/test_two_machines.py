"""Random histories of two machines that share a destination, with kills, damage and `--delete`."""

import itertools
import os
import random
import shutil
from datetime import UTC, datetime

import pytest

from friendpack.atomic import discard
from friendpack.crypto.keys import Keys, new_identity
from friendpack.entry import Kind
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from friendpack.store.checkpoint import Checkpoint
from tests.support.conversations import claude_talk
from tests.support.faults import KILLED, NOT_REACHED, run_with_fault
from tests.support.machines import Machine
from tests.support.pasted import MASK, saved_paths_holding
from tests.support.platforms import not_on_windows
from tests.support.steps import TOKEN, flip, noise, user_settings
from tests.support.trees import CONTEXT, write_tree

pytestmark = not_on_windows("cannot fork")


class World:
    """After each sync that exits 0, a new machine must get all that the old one has."""

    def __init__(self, seed, folder):
        self.rng, self.folder = random.Random(seed), folder
        self.disk = write_tree(folder / "disk", {})
        secret, self.recipient = new_identity()
        self.key = write_tree(folder, {"key": secret + "\n"}) / "key"
        self.flags = ["--encrypt-to", self.recipient] if seed % 3 == 1 else []
        self.machines = [Machine(folder / name) for name in ("desk", "laptop")]
        desk, laptop = self.machines
        if seed % 3 == 2:
            user_settings(desk.home, f'recipients = ["{self.recipient}"]')
        self.serial = itertools.count(1)
        self.sent = {machine: [] for machine in self.machines}
        """What each machine took itself and has had copied, and has not deleted since."""
        desk.checkpoint({**CONTEXT, "big": noise(300_000)})
        self.sync(desk)
        self.take_over(laptop)

    def contents(self, machine):
        """For each moment, what identifies it, and the digests of its files."""
        found = []
        for moment in machine.store.moments():
            archive = moment.open(Keys([self.key]))
            assert not archive.damage()
            files = {(e.path, e.sha256) for e in archive.entries.values() if e.kind is Kind.FILE}
            key = moment.identity if isinstance(moment, Checkpoint) else moment.created
            found.append((key, files, moment))
        return found

    def edit(self, machine):
        name = self.rng.choice(["a", "b", "c", f"drafts/{next(self.serial)}"])
        machine.checkpoint({name: str(self.rng.random())})

    def talk(self, machine):
        with machine.at_work():
            talk = claude_talk(machine.root, str(self.rng.random()), number=next(self.serial))
        machine.checkpoint({})
        talk.unlink()
        self.edit(machine)

    def snapshot(self, machine):
        machine.ok("snapshot")

    def thin(self, machine):
        with machine.at_work():
            thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC))
        self.sent[machine] = []

    def prune(self, machine):
        if older := machine.store.moments()[2:]:
            machine.ok("prune", self.rng.choice(older).name, "--yes", "-i", self.key)
            self.sent[machine] = []

    def lose_a_cache(self, machine):
        discard(machine.store.cards.folder / self.rng.choice(["none", *self._caches(machine)]))

    def _caches(self, machine):
        return [path.name for path in machine.store.cards.folder.glob("copies-*")]

    def damage(self, machine):
        bundle = self.rng.choice(sorted(self.disk.glob("*/*.bundle")))
        place = self.rng.randrange(bundle.stat().st_size + 1) - 1
        if place >= 0:
            self.rng.choice([flip, os.truncate])(bundle, place)
        self.sent = {machine: [] for machine in self.machines}

    def sync(self, machine, *flags):
        machine.ok("sync", self.disk, "--yes", *self.flags, *flags)
        held = self.contents(machine)
        self.sent[machine] = [each for each in held if not each[2].machine]
        self.assert_a_new_machine_gets(held)

    def delete(self, machine):
        self.sync(machine, "--delete")

    def pull(self, machine):
        before = self.contents(machine)
        assert machine.fp("sync", self.disk, "--pull").code in (0, 3)
        after = self.contents(machine)
        assert {each[2].number for each in before} <= {each[2].number for each in after}
        assert len({each[2].number for each in after}) == len(after)

    def take_over(self, machine):
        self.pull(machine)
        if theirs := [moment for moment in machine.store.checkpoints() if moment.machine]:
            restored = machine.fp("restore", theirs[0].name, "--yes", "-i", self.key)
            assert restored.code == 0, restored.err

    def kill(self, machine):
        flags = self.rng.choice([self.flags, ["--delete", *self.flags], ["--pull"]])
        with machine.at_work():
            code = run_with_fault(self.rng.randint(1, 60), True, ["sync", self.disk, "-y", *flags])
        assert code in (KILLED, NOT_REACHED)
        self.contents(machine)
        self.assert_a_new_machine_gets([])

    def assert_a_new_machine_gets(self, held):
        new = Machine(self.folder / "new")
        pulled = new.fp("sync", self.disk, "--pull")
        assert pulled.code in (0, 3), pulled.err
        got = self.contents(new)
        for key, files, moment in itertools.chain(held, *self.sent.values()):
            assert any(key == other and files <= has for other, has, _ in got), moment.name
        shutil.rmtree(new.home)


class ScrubbedWorld(World):
    """A key was pasted at the desk and has reached the laptop. It counts as equal to its mask."""

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        desk, laptop = self.machines
        # A pull needs the key to search what it brings.
        identity = f"identity = '{self.key}'\n"
        recipients = f'recipients = ["{self.recipient}"]' if seed % 3 == 2 else ""
        user_settings(desk.home, identity + recipients)
        user_settings(laptop.home, identity)
        with desk.at_work():
            claude_talk(desk.root, f"Use {TOKEN}", number=next(self.serial))
        for step in (self.edit, self.snapshot, self.edit, self.sync):
            step(desk)
        self.pull(laptop)
        assert self.holds_key(laptop)

    def contents(self, machine):
        found = []
        for key, files, moment in super().contents(machine):
            archive = moment.open(Keys([self.key]))
            masked = {
                (path, archive.read(path).replace(TOKEN.encode(), MASK.encode()))
                for path, _digest in files
            }
            found.append((key, masked, moment))
        return found

    def holds_key(self, machine):
        with machine.at_work():
            return bool(saved_paths_holding(keys=Keys([self.key])))

    def scrub(self, machine):
        before = [each[:2] for each in self.contents(machine)]
        assert machine.fp("scrub", "--yes", "-i", self.key).code in (0, 3)
        assert [each[:2] for each in self.contents(machine)] == before

    def mend(self, machine):
        """Damage a frame in the store and pull. No copy of it may be there to mend it with."""
        frame = self.rng.choice(sorted(machine.store.pool.frames.iterdir()))
        sound = frame.read_bytes()
        flip(frame, len(sound) // 2)
        machine.fp("verify", "--all", "-i", self.key)
        machine.fp("sync", self.disk, "--pull")
        if not frame.exists() or frame.read_bytes() != sound:
            frame.write_bytes(sound)
        machine.ok("verify", "--all", "-i", self.key)


STEPS = """edit edit edit edit talk snapshot thin thin prune lose_a_cache damage
    sync sync sync delete delete pull take_over kill kill"""


@pytest.mark.parametrize("seed", range(int(os.getenv("MODEL_SEEDS", "6"))))
def test_a_new_machine_gets_every_moment_after_any_sync(tmp_path, seed):
    world = World(seed, tmp_path)
    for _ in range(45):
        step, machine = world.rng.choice(STEPS.split()), world.rng.choice(world.machines)
        print(step, machine.home.name)
        getattr(world, step)(machine)
    for machine in world.machines:
        world.delete(machine)


@pytest.mark.parametrize("seed", range(int(os.getenv("MODEL_SEEDS", "3"))))
def test_a_scrubbed_key_stays_out_and_no_moment_is_lost(tmp_path, seed):
    world = ScrubbedWorld(seed, tmp_path)
    desk, laptop = world.machines
    world.scrub(desk)
    steps = ["edit", "snapshot", "thin", "prune", "sync", "delete", "pull", "scrub"]
    for step in ["mend", *world.rng.sample(steps, len(steps))]:
        machine = desk if step == "mend" else world.rng.choice(world.machines)
        print(step, machine.home.name)
        getattr(world, step)(machine)
        assert not world.holds_key(desk)
    world.scrub(laptop)
    for machine in world.machines:
        world.delete(machine)
    new = Machine(tmp_path / "last")
    world.pull(new)
    assert new.numbers()
    assert not world.holds_key(new)


@pytest.mark.parametrize(("seed", "flag"), [(1, "--yes"), (0, "--delete"), (2, "--pull")])
def test_a_kill_at_each_step_loses_nothing_and_the_next_run_finishes(tmp_path, seed, flag):
    world = World(seed, write_tree(tmp_path / "world", {}))
    desk, laptop = world.machines
    world.edit(laptop)
    world.sync(laptop)
    for step in (world.talk, world.edit, world.sync, world.edit, world.edit, world.thin):
        step(desk)
    flags = ["--pull"] if flag == "--pull" else [flag, *world.flags]
    shutil.copytree(world.folder, tmp_path / "clean")
    sent = dict(world.sent)
    for number in itertools.count(1):
        with desk.at_work():
            code = run_with_fault(number, True, ["sync", world.disk, "--yes", *flags])
        if code == NOT_REACHED:
            break
        assert code == KILLED
        world.assert_a_new_machine_gets([])
        if flag == "--pull":
            world.pull(desk)
            assert any(moment.machine for moment in desk.store.moments())
        else:
            world.sync(desk, flag)
        shutil.rmtree(world.folder)
        shutil.copytree(tmp_path / "clean", world.folder)
        world.sent = dict(sent)
    assert number > 10
