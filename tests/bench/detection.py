"""Count the blocks and warnings on public repositories, beside kingfisher's findings.

Run it with `make bench-detection`. Each repository is fetched once, at a fixed commit, into a
folder outside the project. By model labels none holds a live secret, so fewer is better.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import platformdirs

from tests.bench.timing import Bench

# The rules were tuned on the first half alone. Do not read the findings of the second.
HALVES = {
    "tuning": """
        docker/awesome-compose 18f59bdb09ecf520dd5758fbf90dec314baec545
        fastapi/full-stack-fastapi-template 68adb40d37425f6f8668ec7e5a054500d045e43e
        gotify/server d543a8aad22fcbebf25e76d201b4317882b5e148
        jakevdp/PythonDataScienceHandbook d66231454ef753818dc9213c9b5942e067266966
        kubernetes/examples 279e8e4fe314f6cb7bc55fa3fbc21bbeaa48c0ea
        laravel/docs 86077535bbfdc2ab29cd9f202ee1ab3e7e6e18e6
        redmine/redmine 890812e49cc60e96c7c252b7dedbd881a4edba55
        sahat/hackathon-starter dbcac7a7b159bf6b8e93eb071a6f066c0b0ab6c8
        spring-projects/spring-petclinic edf4db28affcc4741c79850a3d95bc3f177b5ff9
        symfony/demo 920d86dc809f837543cb519d3df5b364a2c36577
    """,
    "untuned": """
        BookStackApp/BookStack 6f1c54d018f7d55301eb4c31055b04769f5924d7
        deviantony/docker-elk d409aa86b0a8cca6983ad8a1765d3c1567604f26
        dockersamples/example-voting-app 63e9150ca17af4ed05880d4245e486481f73fcb4
        dotnet/eShop 5624ad564d1602a927879df32a79b94522eb6101
        jhipster/jhipster-sample-app f8da577c944ecc4db46fc961a1ba022d5bbf8964
        lobsters/lobsters 57268d762e1c2c95b7a8e64ee8deb259cddd8cc0
        miguelgrinberg/microblog a975ef64864354867c88e0ed3a17ba7d17dca752
        miniflux/v2 106cdd09e1557222303f3ed1376e1dadf0638621
        oreilly-japan/deep-learning-from-scratch 07b11618cdb5d5f78ad45464de0730efc07b0a4a
        symfony/symfony-docs 3e03b46811863dab6aa8d2948c601082688441d1
    """,
}
PEER = "kingfisher scan . --no-validate --no-update-check --git-history none --format jsonl"


def checkout(name, commit, corpus, source):
    folder = corpus / f"{name.replace('/', '+')}-{commit[:12]}"
    if not folder.exists():
        address = source.format(*name.split("/"))
        with tempfile.TemporaryDirectory(dir=corpus) as scratch:
            git = ["git", f"--git-dir={scratch}/git", f"--work-tree={scratch}/tree"]
            Path(scratch, "tree").mkdir()
            for step in (["init"], ["fetch", "--depth=1", address, commit], ["checkout", commit]):
                subprocess.run([*git, step[0], "--quiet", *step[1:]], check=True)
            Path(scratch, "tree").rename(folder)
    return folder


def counted(bench, folder):
    report = json.loads(bench.sh("friendpack audit --json", folder, (0, 1, 3)))
    counts = Counter(finding["action"] for finding in report["findings"])
    lines = bench.sh(PEER, folder, (0, 200)).splitlines()
    counts["kingfisher"] = sum("finding" in json.loads(line) for line in lines if line[:1] == "{")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("halves", nargs="*", help="tuning or untuned; default: both")
    parser.add_argument(
        "--corpus", type=Path, default=platformdirs.user_cache_path("friendpack-corpus")
    )
    parser.add_argument(
        "--source", default="https://github.com/{}/{}", help="a repository's address"
    )
    options = parser.parse_args()
    options.corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="friendpack-bench-") as scratch:
        bench = Bench(Path(scratch), 1, 1)
        for half in options.halves or HALVES:
            print(f"\n{half:44}  blocks  warnings  kingfisher")
            total = Counter()
            for name, commit in map(str.split, HALVES[half].strip().splitlines()):
                counts = counted(bench, checkout(name, commit, options.corpus, options.source))
                total += counts
                show(name, counts)
            show("all", total)
            bench.judge("blocks", total["block"], 30)


def show(name, counts):
    print(f"  {name:42}{counts['block']:8}{counts['warn']:10}{counts['kingfisher']:12}", flush=True)


main()
