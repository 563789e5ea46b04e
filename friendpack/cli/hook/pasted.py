"""The worker's search of a prompt for secrets, of which it tells the user."""

import io
from pathlib import Path

from msgspec.structs import replace

from friendpack.agents import activity
from friendpack.errors import FriendpackError
from friendpack.finding import Category, Confidence
from friendpack.keep.hook.job import Job
from friendpack.language import _
from friendpack.project.find import find_project
from friendpack.report.pasted import pasted_notice
from friendpack.scan.match.rules import Rules, load_rules
from friendpack.scan.match.stream import Hit, detect, fingerprint


def tell(job: Job) -> None:
    if notice := notice_for(job.words, _rules_in(job.start)):
        activity.post_message(job.start, notice)


def notice_for(prompt: str, rules: Rules) -> str | None:
    stream = io.BytesIO(prompt.encode(errors="replace"))
    # The rules for passwords in a conversation's prose run only with those for personal data.
    hits = list(filter(_is_sure_secret, detect(stream, rules, personal=True)))
    if not hits:
        return None
    secrets = {hit.value: hit for hit in hits}.values()
    return pasted_notice([_(hit.rule.title) for hit in secrets], list(map(_of_value, secrets)))


def _rules_in(folder: str) -> Rules:
    """A private term is no secret to revoke. Broken settings leave the bundled rules."""
    try:
        return load_rules(replace(find_project(Path(folder)).settings, private_terms=()))
    except (FriendpackError, OSError):
        return load_rules()


def _is_sure_secret(hit: Hit) -> bool:
    is_secret = hit.rule.category is Category.SECRET and not hit.whole_file
    return is_secret and hit.confidence is Confidence.HIGH


def _of_value(hit: Hit) -> str | None:
    """Give the fingerprint, unless it depends on the file in which the agent stores the prompt."""
    here, elsewhere = fingerprint(hit, "here"), fingerprint(hit, "elsewhere")
    return here if here == elsewhere else None
