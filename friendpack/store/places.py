"""Where each project's folder in the store is."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from friendpack.settings.read import Settings, Table, combine, expand, user_tables
from friendpack.store.names import slug
from friendpack.store.store import Store

DIGEST_LENGTH = 12


def store_home(settings: Settings) -> Path:
    """Return the folder that holds every project's folder."""
    if chosen := os.environ.get("FRIENDPACK_STORE"):
        return Path(os.path.realpath(os.path.expanduser(chosen)))
    if settings.store:
        return expand(settings.store)
    from platformdirs import user_data_path

    return Path(os.path.realpath(user_data_path("friendpack", appauthor=False)))


def root_digest(root: Path | str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:DIGEST_LENGTH]


def store_for(root: Path, settings: Settings) -> Store:
    """The store follows from the root's path alone, so it is found even if its record is lost."""
    return Store(store_home(settings) / f"{slug(root.name, 60) or 'project'}-{root_digest(root)}")


def store_homes(user: Table) -> set[Path]:
    """`user` is the user's settings file, which may give single projects a store of their own."""
    general = user_tables(user, Path())[0]
    tables: list[Table] = [{}, *user.get("projects", {}).values()]
    return {store_home(combine(general, own)) for own in tables}


def all_stores(user: Table) -> list[Store]:
    stores: list[Store] = []
    for home in store_homes(user):
        with suppress(OSError):
            stores += map(Store, home.iterdir())
    return stores
