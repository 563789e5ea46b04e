"""Programs that upload, as rows of data. `uploader_reader` reads a command line by its row.

Each program and a word of each verb must also be in `system.publishers`, which the hook reads.
"""

from enum import Enum, auto
from typing import NamedTuple

from friendpack.policy.verdict import Passage
from friendpack.settings.read import Audience


class Operands(Enum):
    """Which of the operands after the verb are sent."""

    NONE = auto()
    FIRST = auto()
    SECOND = auto()
    ALL_BUT_LAST = auto()
    """The last is the destination, and the others may be remote too."""
    INPUT = auto()
    """None: the first is the host, and standard input is sent."""


class Uploader(NamedTuple):
    """Each text holds words with blanks between them."""

    programs: str
    verb: str
    """Its words in their order, with `|` between the spellings of one."""
    operands: Operands = Operands.NONE
    valued: str = ""
    """The options with a value that no other field lists."""
    files: str = ""
    """The options that name a file or a folder to send."""
    bodies: str = ""
    """The options whose value is a text to send."""
    titles: str = ""
    """Those whose value is a short text, of which the typed part is read."""
    fields: str = ""
    """Those whose value is `name=text` or `name=@file`."""
    substituted: str = ""
    """Those of whose value only a substituted file counts, as in `"$(cat FILE)"`."""
    excludes: str = ""
    """Those whose value is a glob of what stays."""
    filters: str = ""
    """The options, and the keys of its settings, that choose files in a way that is not read."""
    settings: str = ""
    """Its settings files, which name what is sent if the command line does not."""
    keys: str = ""
    default: str = ""
    """What is sent if nothing names it."""
    ignore_files: str = ""
    """The first of these that exists is obeyed."""
    always_left: str = ""
    audience: Audience = Audience.SHARE
    passage: Passage = Passage.COPY


_AWS = """--acl --cache-control --content-encoding --content-type --endpoint-url --expires --grants
    --metadata --metadata-directive --output --profile --query --region --sse --sse-kms-key-id
    --storage-class"""
_GCLOUD = "--account --cache-control --config --content-type --project --region --tag --zone -t"
_AZ = "-c -d -g -n --account-key --account-name --auth-mode --container-name --destination --name"
_WRANGLER = "-c -e --branch --commit-hash --commit-message --config --env --name --project-name"
_WRANGLER_SETTINGS = "wrangler.toml wrangler.json wrangler.jsonc"
_HUGGING_FACE = "--commit-description --commit-message --delete --repo-type --revision --token"
_SSH = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_CURL = "-d -F --data --data-ascii --data-binary --data-raw --data-urlencode --form --json"

_STORAGE = Uploader("", "", Operands.ALL_BUT_LAST)
_SITE = Uploader("", "", audience=Audience.PUBLISH, passage=Passage.BUILD)
_SOURCES = Uploader(
    "gcloud", "", valued=_GCLOUD, ignore_files=".gcloudignore .gitignore", always_left=".git"
)
_GITHUB = Uploader("gh", "", valued="-R --repo", audience=Audience.PUBLISH, passage=Passage.PUSH)
_MODELS = Uploader(
    "hf huggingface-cli",
    "upload|upload-large-folder",
    Operands.SECOND,
    valued=_HUGGING_FACE,
    excludes="--exclude",
    filters="--include",
    default=".",
    always_left=".git .cache/huggingface",
    audience=Audience.PUBLISH,
    passage=Passage.PUSH,
)

UPLOADERS = (
    _STORAGE._replace(
        programs="aws", verb="s3 cp|mv|sync", valued=_AWS, excludes="--exclude", filters="--include"
    ),
    Uploader("aws", "s3api put-object", valued=_AWS, files="--body"),
    Uploader("aws", "lambda update-function-code|create-function", valued=_AWS, files="--zip-file"),
    _STORAGE._replace(
        programs="gcloud",
        verb="storage|compute cp|mv|rsync|scp",
        valued=_GCLOUD,
        filters="-x --exclude",
    ),
    _STORAGE._replace(programs="gsutil", verb="cp|mv|rsync", valued="-a -h -o -z", filters="-x"),
    _SOURCES._replace(verb="app|functions deploy", files="--source", default="."),
    _SOURCES._replace(verb="run deploy", files="--source"),
    _SOURCES._replace(verb="builds submit", operands=Operands.FIRST, default="."),
    Uploader(
        "az",
        "storage blob|file upload|upload-batch|sync",
        valued=_AZ,
        files="-f -s --file --source",
        filters="--exclude-path --exclude-pattern --include-pattern --pattern",
    ),
    Uploader("az", "storage copy", valued=_AZ, files="-s --source", filters="--exclude-pattern"),
    Uploader("az", "webapp deploy", valued=_AZ, files="--src-path"),
    _STORAGE._replace(
        programs="azcopy",
        verb="copy|cp|sync",
        filters="--exclude-path --exclude-pattern --include-path --include-pattern",
    ),
    _SITE._replace(
        programs="wrangler",
        verb="pages deploy|publish",
        operands=Operands.FIRST,
        valued=_WRANGLER,
        settings=_WRANGLER_SETTINGS,
        keys="pages_build_output_dir",
        always_left=".git node_modules",
    ),
    _SITE._replace(
        programs="wrangler",
        verb="deploy|publish",
        operands=Operands.FIRST,
        valued=_WRANGLER,
        files="--assets",
        settings=_WRANGLER_SETTINGS,
        keys="main directory bucket",
        ignore_files=".assetsignore",
    ),
    Uploader("wrangler", "r2 object put", valued=_WRANGLER, files="-f --file"),
    _SITE._replace(
        programs="firebase",
        verb="deploy|hosting:channel:deploy",
        valued="-m -P --except --message --only --project --token",
        files="-p --public",
        filters="ignore",
        settings="firebase.json",
        keys="public source rules",
        always_left="node_modules",
    ),
    Uploader(
        "fly flyctl",
        "deploy|launch",
        Operands.FIRST,
        valued="-a -c -e -t --app --build-arg --config --dockerfile --env --region --strategy",
        filters="-i --image --ignorefile",
        default=".",
        ignore_files=".dockerignore",
    ),
    _MODELS,
    _SITE._replace(programs="gh-pages", verb="", files="-d --dist", always_left=".*"),
    Uploader("ssh nc", "", Operands.INPUT, valued=_SSH),
    Uploader("mail mailx mutt sendmail", "", Operands.INPUT, valued="-b -c -r -s", files="-A"),
    _STORAGE._replace(
        programs="kubectl", verb="cp", valued="-c -n --container --context --namespace"
    ),
    Uploader("wget", "", files="--body-file --post-file"),
    # `guard`'s reader has the files that curl names. Typed data is often a login, meant to go.
    Uploader("curl", "", substituted=_CURL),
    _GITHUB._replace(
        verb="pr|issue create|new|edit|comment|review|merge",
        files="-F --body-file",
        bodies="-b --body",
        titles="-t --subject --title",
    ),
    _GITHUB._replace(verb="pr|issue close|reopen", bodies="-c --comment"),
    _GITHUB._replace(verb="release create|new|edit", bodies="-n --notes", titles="-t --title"),
    _GITHUB._replace(
        verb="api",
        valued="-H -X -q --header --jq --method",
        files="--input",
        fields="-f -F --field --raw-field",
    ),
)
