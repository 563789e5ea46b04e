"""Load the detection rules."""

import tomllib

import msgspec
from msgspec import Struct

from friendpack import bundled
from friendpack.finding import Category
from friendpack.settings import Settings


class Rule(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    remedy: str
    category: Category = Category.SECRET
    pattern: str = ""


class Rules(Struct, frozen=True):
    rules: tuple[Rule, ...]


def load_rules(settings: Settings | None = None) -> Rules:
    table = tomllib.loads((bundled.policies() / "rules/code-hosts.toml").read_text("utf-8"))
    return msgspec.convert(table, Rules)
