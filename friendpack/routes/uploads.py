"""What gh, curl, vercel and netlify would upload."""

import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.causes import Doubt, Unclear
from friendpack.routes.manifests import raw_lines, read_table, section, strings
from friendpack.routes.transfer import Push, Sent, Transfer, matching, widened
from friendpack.settings.read import Audience

_GH = names("""
    -d -F -f -g -h -l -n -p -R -r -s -t --add --desc --description --discussion-category --filename
    --gitignore --homepage --license --notes --notes-file --notes-start-tag --remote --repo --source
    --tag --target --team --template --title
""")
_GH_SWITCHES = names(
    "--clobber --draft --generate-notes --latest --prerelease --public --verify-tag --web"
)
_CURL_BODIES = ("-d", "--data", "--data-ascii", "--data-binary", "--json")
# Its other long options need no listing: no operand of curl's is a file.
CURL_OPTIONS = names("""
    -A -b -c -C -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X -y -Y -z --config
    --data-urlencode --form --upload-file --url-query --variable
""").union(_CURL_BODIES)
_VERCEL = names("""
    -A -b -e -m -Q -S -t -T --build-env --cwd --env --global-config --local-config --meta --regions
    --scope --target --team --token
""")
_VERCEL_SWITCHES = names("""
    -d -f -F -l -p -y --archive --confirm --debug --force --logs --prebuilt --prod --public
    --skip-domain --wait --with-cache --yes
""")
_VERCEL_IGNORES = [
    ".git",
    ".vercel",
    ".next",
    "node_modules",
    ".env.local",
    ".env.*.local",
    "__pycache__",
    ".venv",
    "venv",
]
_VERCEL_VERBS = names(
    "alias api build dev domains env git help init inspect link list login logs ls pull"
)
_NETLIFY = names(
    "-a -d -f -m -s --alias --auth --context --dir --filter --functions --message --site --timeout"
)
_NETLIFY_SWITCHES = names(
    "-O -p --build --debug --json --open --prod --prod-if-unlocked --skip-functions-cache --trigger"
)


def gh(words: Sequence[str], folder: Path) -> Transfer | None:
    """Read gh's line. A secret gist is open to whoever has its address, so it is published too."""
    first_word = next((word for word in words if not word.startswith("-")), None)
    valued = set(_GH)
    if first_word != "repo":
        valued.remove("-p")
    if first_word == "release":
        valued.remove("-d")
    arguments = split(words, valued, _GH_SWITCHES)
    if len(arguments.operands) < 2:
        return None
    group, action, *rest = arguments.operands
    if action == "new":
        action = "create"
    name = f"gh {group} {action}"
    if (group, action) == ("repo", "create") and arguments.has("--push"):
        return Transfer(name, pushes=[_first_push(arguments, folder)])
    if first_word == "gist" and action == "create":
        paths = rest or ["-"]
    elif first_word == "gist" and action == "edit":
        paths = rest[1:] + arguments.values("--add")
    elif group == "release" and action in ("create", "upload", "edit"):
        assets = [word.partition("#")[0] for word in rest[1:]]
        paths = assets + arguments.values("-F", "--notes-file")
    else:
        return None
    return _files(name, Audience.PUBLISH, paths, folder)


def _first_push(arguments: Arguments, folder: Path) -> Push:
    """Describe the push that `gh repo create --push` makes."""
    return Push(
        folder=folder / (arguments.last("-s", "--source") or "."),
        remote=arguments.last("-r", "--remote") or "origin",
        urls=["github.com:"],
        revisions=["HEAD"],
        audience=Audience.PUBLISH if arguments.has("--public") else None,
    )


def curl(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, CURL_OPTIONS)
    paths = ["-" if path == "." else path for path in arguments.values("-T", "--upload-file")]
    paths += [value[1:] for value in arguments.values(*_CURL_BODIES) if value.startswith("@")]
    for value in arguments.values("--data-urlencode", "--url-query", "--variable"):
        paths += re.findall(r"^[^=@]*@(.+)", value, re.DOTALL)
    for value in arguments.values("-F", "--form"):
        if files := re.match(r"[^=]*=[@<](.+)", value, re.DOTALL):
            parts = re.findall(r'(?:^|,)(?:"([^"]*)"|([^,;]+))', files[1])
            paths += [quoted or bare for quoted, bare in parts]
    if arguments.has("-K", "--config"):
        transfer = _files("curl", Audience.SHARE, paths, folder)
        return widened(transfer, Doubt(Unclear.OPTIONS_FILE), folder)
    return _files("curl", Audience.SHARE, paths, folder) if paths else None


def vercel(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, _VERCEL, _VERCEL_SWITCHES)
    folder /= arguments.last("--cwd") or "."
    places = arguments.operands
    if places[:1] == ["deploy"]:
        places = places[1:]
    elif places and _is_vercel_verb(places[0], folder):
        return None
    if arguments.has("-h", "--help", "-v", "--version"):
        return None
    root = matching(places[0], folder)[0] if places else folder
    lines = [line for line in raw_lines(root / ".vercelignore") if "\ufeff" not in line]
    files = [Sent(root, _VERCEL_IGNORES + lines)]
    if arguments.has("--prebuilt"):
        files = [Sent(matching(".vercel/output", root)[0])]
    transfer = Transfer("vercel deploy", Audience.PUBLISH, files, passage=Passage.BUILD)
    return widened(transfer, arguments.unknown_option(_VERCEL, _VERCEL_SWITCHES), root)


def _is_vercel_verb(word: str, folder: Path) -> bool:
    """Tell a verb from the folder to deploy, which may stand in the same place."""
    if re.search(r"[./\\]", word):
        return False
    return word in _VERCEL_VERBS or not (folder / word).is_dir()


def netlify(words: Sequence[str], folder: Path) -> Transfer | None:
    arguments = split(words, _NETLIFY, _NETLIFY_SWITCHES)
    if arguments.operands[:1] != ["deploy"]:
        return None
    settings = read_table(folder / "netlify.toml")
    build = section(settings, "build")
    base = folder / "".join(strings(build, "base"))
    site = arguments.last("-d", "--dir") or "".join(strings(build, "publish"))
    functions = [
        *arguments.values("-f", "--functions"),
        *strings(build, "functions"),
        *strings(section(settings, "functions"), "directory"),
        "netlify",
    ]
    named = [place for place in (site, *functions) if place]
    places = [root / place for root in dict.fromkeys((folder, base)) for place in named]
    files = [Sent(place, [".git", "node_modules"]) for place in places if place.exists()]
    transfer = Transfer(
        "netlify deploy", Audience.PUBLISH, files, passage=Passage.BUILD, follow_links=True
    )
    if not site or not any((root / site).exists() for root in (folder, base)):
        return widened(transfer, Doubt(Unclear.SITE_FOLDER), folder)
    return widened(transfer, arguments.unknown_option(_NETLIFY, _NETLIFY_SWITCHES), folder)


def _files(name: str, audience: Audience, words: Sequence[str], folder: Path) -> Transfer:
    named = [word for word in words if word not in ("-", "/dev/stdin")]
    files = [Sent(path) for word in named for path in matching(word, folder)]
    return Transfer(name, audience, files, follow_links=True, piped=len(named) < len(words))
