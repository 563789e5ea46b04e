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

# The rules were tuned on the first group alone.
HALVES = {
    "tuning": """
        assafelovic/gpt-researcher 5d84d2f5553e70a2765a8ff3a0d2672d60437ce8
        browser-use/browser-use 85ddbfedf609166b2d2c76c3d80506649fee82a9
        coleam00/Archon 3d9af974b97e0e8cd0801e20db91f412bf64077e
        czlonkowski/n8n-mcp 149b59a541ecb572f08290e5f57d4f32ded47ec6
        docker/awesome-compose 18f59bdb09ecf520dd5758fbf90dec314baec545
        eyaltoledano/claude-task-master c0c98d367c55296bfe69e65680625b6db437af02
        fastapi/full-stack-fastapi-template 68adb40d37425f6f8668ec7e5a054500d045e43e
        gotify/server d543a8aad22fcbebf25e76d201b4317882b5e148
        ItzCrazyKns/Perplexica d7b020e5bb6456e7510e54acf098aa1605818d90
        KolbySisk/next-supabase-stripe-starter ba6f9c34b26d33a65ea9c7228e71dcbd76f16f49
        kubernetes/examples 279e8e4fe314f6cb7bc55fa3fbc21bbeaa48c0ea
        laravel/docs 86077535bbfdc2ab29cd9f202ee1ab3e7e6e18e6
        lfnovo/open-notebook 206d77cab366d48f057ff5cce3141bc66732851a
        mckaywrigley/chatbot-ui 81328b61d2a4ab597a7a057be70e785cf756d9f8
        miurla/morphic ccdb89d8d173758d736f261312d36c58c3b85dab
        modelcontextprotocol/servers 76d64c822f5125032f89eb71dbdb94e42b434821
        Nutlope/llamacoder 4e2ee75147a6834d3d5d035dec023b311abb4836
        obytes/react-native-template-obytes a2734c6b323777f5afa926b653a3fa96ed127f32
        redmine/redmine 890812e49cc60e96c7c252b7dedbd881a4edba55
        sahat/hackathon-starter dbcac7a7b159bf6b8e93eb071a6f066c0b0ab6c8
        scaffold-eth/scaffold-eth-2 78ed3e8f19d2b64373bc1b9a9f28b0a9de3a65f2
        stackblitz-labs/bolt.diy 2e254ac19a696394030601bc602f54945b12bfc4
        vercel/ai-chatbot 9d5d8a3ea7968522a37ab1cc145a6c0ef8a9dd2e
        wasp-lang/open-saas c638a4ebde862aab76047851d4038d85a7830940
    """,
    "untuned": """
        BloopAI/vibe-kanban 4deb7eca8f381f7cbc1f9d15515a9ab8f8009053
        exa-labs/exa-mcp-server 15ffb50519e719dc791cdc750ce5ed1934c0a1ed
        mendableai/open-lovable cad43d5fcaeb37aea9aa5055c23bcc3de19cc96f
        nextjs/saas-starter e0dc5d40ce26c01672557912b533d25e32957ad4
        siteboon/claudecodeui 677b7ba43695d5624d1a981c62f87fa086187991
        srbhr/Resume-Matcher 82b758b589ab34b0f7722cd9acfc6ad41c42d4b7
        supabase-community/supabase-mcp 17fb90f8655ad1ce7ee320614d22eb68bb26e510
        tegnike/aituber-kit 6be82fe707ca21c496fc201b10aa9ed43af4eb15
        virattt/ai-hedge-fund eff8a7320fcf0b473b135690fa1a5b0d9b022a83
        zaidmukaddam/scira 7215d53023030e247dfc30ffc2ffe44257094f69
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
            if half == "untuned":
                bench.judge("blocks", total["block"], total["kingfisher"])


def show(name, counts):
    print(f"  {name:42}{counts['block']:8}{counts['warn']:10}{counts['kingfisher']:12}", flush=True)


main()
