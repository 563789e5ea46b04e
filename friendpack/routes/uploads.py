"""What gh, curl, vercel and netlify would upload."""

import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.policy.verdict import Passage
from friendpack.routes.arguments import names, split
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
_CURL = names("""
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
    """A secret gist is open to whoever has its address, so it is published too."""
    verb = tuple(word for word in words if not word.startswith("-"))[:2]
    is_gist = verb[:1] == ("gist",)
    given = split(
        words,
        _GH
        - ({"-p"} if verb[:1] != ("repo",) else set())
        - ({"-d"} if verb[:1] == ("release",) else set()),
        _GH_SWITCHES,
    )
    group, action, *rest = [*given.operands, "", ""][: max(2, len(given.operands))]
    action = "create" if action == "new" else action
    name = f"gh {group} {action}"
    if (group, action) == ("repo", "create") and given.has("--push"):
        top = folder / (given.last("-s", "--source") or ".")
        audience = Audience.PUBLISH if given.has("--public") else None
        return Transfer(
            name,
            pushes=[
                Push(
                    top,
                    given.last("-r", "--remote") or "origin",
                    ["github.com:"],
                    ["HEAD"],
                    audience,
                )
            ],
        )
    if is_gist and action in ("create", "edit"):
        paths = (rest or ["-"]) if action == "create" else rest[1:] + given.values("--add")
    elif group == "release" and action in ("create", "upload", "edit"):
        paths = [word.partition("#")[0] for word in rest[1:]] + given.values("-F", "--notes-file")
    else:
        return None
    return _files(name, Audience.PUBLISH, paths, folder)


def curl(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(words, _CURL)
    paths = ["-" if path == "." else path for path in given.values("-T", "--upload-file")]
    paths += [value[1:] for value in given.values(*_CURL_BODIES) if value.startswith("@")]
    for value in given.values("--data-urlencode", "--url-query", "--variable"):
        paths += re.findall(r"^[^=@]*@(.+)", value, re.DOTALL)
    for value in given.values("-F", "--form"):
        if files := re.match(r"[^=]*=[@<](.+)", value, re.DOTALL):
            parts = re.findall(r'(?:^|,)(?:"([^"]*)"|([^,;]+))', files[1])
            paths += [quoted or bare for quoted, bare in parts]
    if given.has("-K", "--config"):
        return widened(
            _files("curl", Audience.SHARE, paths, folder), "it takes options from a file", folder
        )
    return _files("curl", Audience.SHARE, paths, folder) if paths else None


def vercel(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(words, _VERCEL, _VERCEL_SWITCHES)
    folder /= given.last("--cwd") or "."
    places = given.operands[given.operands[:1] == ["deploy"] :]
    is_other = (
        places == given.operands
        and places
        and not re.search(r"[./\\]", places[0])
        and (places[0] in _VERCEL_VERBS or not (folder / places[0]).is_dir())
    )
    if is_other or given.has("-h", "--help", "-v", "--version"):
        return None
    root = matching(places[0], folder)[0] if places else folder
    lines = [line for line in raw_lines(root / ".vercelignore") if "\ufeff" not in line]
    files = [Sent(root, _VERCEL_IGNORES + lines)]
    if given.has("--prebuilt"):
        files = [Sent(matching(".vercel/output", root)[0])]
    transfer = Transfer("vercel deploy", Audience.PUBLISH, files, passage=Passage.BUILD)
    return widened(transfer, given.strange(_VERCEL, _VERCEL_SWITCHES), root)


def netlify(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split(words, _NETLIFY, _NETLIFY_SWITCHES)
    if given.operands[:1] != ["deploy"]:
        return None
    settings = read_table(folder / "netlify.toml")
    build = section(settings, "build")
    base = folder / "".join(strings(build, "base"))
    site = given.last("-d", "--dir") or "".join(strings(build, "publish"))
    functions = [
        *given.values("-f", "--functions"),
        *strings(build, "functions"),
        *strings(section(settings, "functions"), "directory"),
        "netlify",
    ]
    places = [root / place for root in {folder, base} for place in filter(None, (site, *functions))]
    files = [Sent(place, [".git", "node_modules"]) for place in places if place.exists()]
    transfer = Transfer(
        "netlify deploy", Audience.PUBLISH, files, passage=Passage.BUILD, follow_links=True
    )
    is_known = site and any((root / site).exists() for root in (folder, base))
    why = None if is_known else "the folder that it would publish is not known, or not built yet"
    return widened(transfer, why or given.strange(_NETLIFY, _NETLIFY_SWITCHES), folder)


def _files(name: str, audience: Audience, words: Sequence[str], folder: Path) -> Transfer:
    named = [word for word in words if word not in ("-", "/dev/stdin")]
    files = [Sent(path) for word in named for path in matching(word, folder)]
    return Transfer(name, audience, files, follow_links=True, piped=len(named) < len(words))
