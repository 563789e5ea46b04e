"""What is measured, and the target for each."""

from tests.bench.timing import MEMORY_LIMIT, Job
from tests.bench.transcript import write_transcript

MEMORY = ".friend/ai-interaction.memory.md"
TAR = Job(
    "tar cf - . | zstd -q -T0 > $B/peer.tar.zst && sync $B/peer.tar.zst", "rm -f $B/peer.tar.zst"
)
FIRST = Job("friendpack snapshot", "rm -rf $FRIENDPACK_STORE")
RESTORE = Job("friendpack restore --to $B/out", "rm -rf $B/out")
AUDIT = Job("friendpack audit", codes=(1, 3))
EDIT = "echo '# edit' >> src/part0/os.py && echo 'user: next' >> .friend/ai-interaction.log"
BORG = "borg create -C zstd ::{now:%H%M%S%f} ."
EMPTY_APP = Job("python -c 'import typer; typer.run(lambda: None)'")


def keep(bench):
    project = bench.workload(bench.scale)
    jobs = {
        "friendpack": FIRST,
        "tar+zstd": TAR,
        "restic": Job("restic backup -q .", "rm -rf $RESTIC_REPOSITORY && restic init"),
        "borg": Job(BORG, "rm -rf $BORG_REPO ~/.config/borg ~/.cache/borg && borg init -e none"),
    }
    bench.judge_times(
        bench.compare("First snapshot", project, jobs), {"tar+zstd": 1.5, "restic": 0.5}
    )
    (ours,) = (bench.folder / "store").glob("*/*.tar.zst")
    sizes = [path.stat().st_size for path in (ours, bench.folder / "peer.tar.zst")]
    print(f"  archive {sizes[0] / 1e6:.1f} MB, tar+zstd {sizes[1] / 1e6:.1f} MB")
    bench.judge("% larger", 100 * (sizes[0] / sizes[1] - 1), 3)

    jobs = {name: Job(job.command, EDIT) for name, job in jobs.items()} | {"tar+zstd": TAR}
    results = bench.compare(
        "Repeat snapshot, one file edited and the log appended to", project, jobs
    )
    bench.judge_times(results, {"tar+zstd": 0.45, "restic": 1})
    taken = len(list((bench.folder / "store").glob("*/*.tar.zst")))
    used = bench.sh("du -sm --si store restic borg").split()
    print(f"  disk for {taken} snapshots: friendpack {used[0]}, restic {used[2]}, borg {used[4]}")

    jobs = {
        "friendpack": Job(f"friendpack show latest {MEMORY}"),
        "tar": Job(f"tar -xOf $B/peer.tar.zst ./{MEMORY}"),
        "restic": Job(f"restic dump latest {MEMORY}"),
    }
    bench.judge_times(bench.compare("One file", project, jobs, 3 * bench.runs), {"tar": 0.4})

    jobs = {
        "friendpack": RESTORE,
        "tar": Job("tar -xf $B/peer.tar.zst -C $B/out", "rm -rf $B/out && mkdir $B/out"),
        "restic": Job("restic restore -q latest --target $B/out", "rm -rf $B/out"),
    }
    bench.judge_times(bench.compare("Restore to an empty folder", project, jobs), {"restic": 1})


def audit(bench):
    peer = "kingfisher scan . --no-validate --no-update-check --git-history none"
    jobs = {"friendpack": AUDIT, "kingfisher": Job(peer, codes=(0, 200))}
    results = bench.compare("Audit", bench.workload(bench.scale), jobs, 3 * bench.runs)
    bench.judge_times(results, {"kingfisher": 0.8})
    for folder, escaped, most in (("chat", False, 1.25), ("escaped", True, 1.25)):
        write_transcript(bench.folder / folder / ".friend/session.jsonl", escaped)
        title = "Audit of a 50 MB JSONL transcript" + ", with \\uXXXX Japanese" * escaped
        bench.judge_times(bench.compare(title, bench.folder / folder, jobs), {"kingfisher": most})
    project = bench.workload(bench.scale)
    bench.sh("rm -rf $FRIENDPACK_STORE && friendpack snapshot", project)
    jobs = {
        "friendpack": Job("friendpack audit $FRIENDPACK_STORE/*/*.tar.zst", codes=(1, 3)),
        "sync": Job("friendpack sync --dry-run $B/copies"),
        "the folder": AUDIT,
    }
    results = bench.compare("Audit of that project's snapshot", project, jobs)
    bench.judge_times(results, {"the folder": 1.3})
    bench.judge("sync, × the folder", results["sync"].seconds / results["the folder"].seconds, 1.3)


def startup(bench):
    project = bench.folder / "small"
    bench.sh(
        "mkdir -p small/.friend && cd small && git init -q && echo .friend > .gitignore && "
        'for n in $(seq 200); do echo "Step $n" > .friend/ai-interaction.summary.md && '
        "friendpack snapshot -q; done && friendpack hooks install && git add ."
    )
    jobs = {"friendpack": Job("friendpack list"), "empty app": EMPTY_APP}
    bench.judge_times(bench.compare("List 200 snapshots", project, jobs, 21), {"empty app": 2.5})
    hook = Job(".git/hooks/pre-commit", "date +%N >> main.py && git add main.py")
    results = bench.compare("A clean commit's hook", project, jobs | {"friendpack": hook}, 21)
    bench.judge_times(results, {"empty app": 4})


def growth(bench):
    jobs = {"snapshot": FIRST, "restore": RESTORE, "audit": AUDIT}
    small, large = (bench.compare(f"Scale {n}", bench.workload(n), jobs, 3) for n in (1, 10))
    for name in jobs:
        bench.judge(f"{name}, × scale 1", large[name].seconds / small[name].seconds, 10)


def memory(bench):
    def once(title, folder, jobs):
        for name, result in bench.compare(title, bench.folder / folder, jobs, runs=1).items():
            bench.judge(f"{name}, MB", result.megabytes, MEMORY_LIMIT)
        bench.sh(f"rm -rf {folder} out store")

    log = bench.workload(bench.scale) / ".friend/ai-interaction.log"
    forever = f"{{ while cat {log}; do :; done; true; }}"
    bench.sh(f"mkdir big && head -c 5G < <({forever}) > big/file")
    once("One 5 GiB file", "big", {"snapshot": FIRST, "restore": RESTORE})
    bench.sh(
        f"mkdir -p line/.friend && head -c 2GB < <({forever} | tr '\\n' ' ') > line/.friend/a.log"
    )
    once("A 2 GB log with no line break", "line", {"audit": AUDIT})
    bench.sh("mkdir secret && head -c 2GB /dev/urandom > secret/file && friendpack keygen -o key")
    encrypt = Job("friendpack snapshot --encrypt-to $(sed -n 's/.*public key: //p' $B/key)")
    jobs = {"snapshot": encrypt, "verify": Job("friendpack verify -i $B/key")}
    once("A 2 GB snapshot, encrypted to a recipient", "secret", jobs)
