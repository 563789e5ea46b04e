"""opencode: databases for all projects and its tokens, of which only a project's rows are read.

Each conversation is exported to the cache, in the form that its version of opencode imports. No
database is ever written: a restored conversation waits beside them to be imported.
"""

import filecmp
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from friendpack import atomic
from friendpack.agents.layout import AT_ROOT, Found, Layout, Place, names_in, real_folder
from friendpack.agents.opencode import ids
from friendpack.agents.origins import mentions
from friendpack.agents.profile import Profile
from friendpack.agents.records import Record, encode_record, parse_record, table
from friendpack.agents.skills import SKILL_FILES
from friendpack.bundled import cache_folder
from friendpack.context.agent_paths import CONVERSATIONS

_DATABASE = re.compile(r"opencode(?:-(.+))?\.db")
"""Each channel but the main one puts its name in that of its database."""
_HEADER_LIMIT = 1 << 20


class OpencodeLayout(Layout):
    kept = r"conversations/[\w-]+\.json"
    branch_digits = ids.BRANCH_DIGITS
    user_wide = rf"AGENTS\.md|(?:agents?|commands?)/.+\.md|{SKILL_FILES}"
    user_folders = ("agent", "agents", "command", "commands", "skills")

    def __init__(self, place: Place, profile: Profile) -> None:
        super().__init__(place, profile)
        self._is_one_database = bool(profile.variables.get("OPENCODE_DB"))
        if self._is_one_database:
            self._data_folder = Path(self.folder).parent
            waiting = f"{_tag(place.root)}-{_tag(os.path.basename(self.folder))}"
        else:
            self._data_folder = Path(self.folder)
            waiting = _tag(place.root)
        self._imports = self._data_folder / "friendpack-import" / waiting
        self._all_exports = cache_folder() / "opencode" / _tag(place.root)
        self._exports = self._all_exports / _tag(os.path.realpath(self.folder))
        """This profile's, with a folder for each database."""

    def files(self) -> Iterator[Found]:
        databases = self._databases()
        for name in databases:
            self._export(name)
        for name in set(names_in(str(self._exports))).difference(databases):
            atomic.discard(self._exports / name)
        for path in self._all_exports.glob("*.json"):  # Release 1.0 kept them here.
            atomic.discard(path)
        self._exported = self._list_exports()
        for name in self._exported.keys() | names_in(str(self._imports)):
            yield AT_ROOT, CONVERSATIONS + name, self.disk("", name)

    def working_folders(self) -> Iterator[str]:
        for name in self._databases():
            from friendpack.agents.opencode.database import working_folders  # It loads sqlite3.

            yield from working_folders(self._data_folder / name)

    def disk(self, sub: str, inner: str) -> str:
        name = inner.removeprefix(CONVERSATIONS)
        return str(self._exported.get(name) or self._imports / name)

    @staticmethod
    def is_log(inner: str) -> bool:
        return True

    @staticmethod
    def records(inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Only the messages' ids last: the rest changes as a message is written, or imported."""
        for line in lines:
            message = table(parse_record(line.rstrip(b",\r\n")))
            name = str(table(message.get("info", message)).get("id"))
            if name.startswith("msg_") and not _is_dropped_by_import(message):
                yield encode_record({"id": name})

    def can_complete(self, disk: str) -> bool:
        """Only a file that still waits can grow.

        Version 2 refuses to import an id that it has. Version 1 would mix the two conversations,
        if the user had gone on before the import.
        """
        return Path(disk).parent.name == self._imports.name

    def family_of(self, conversation: str) -> str | None:
        return ids.family_of(conversation)

    @classmethod
    def with_id(cls, line: bytes, old_id: str, new_id: str) -> bytes:
        return ids.with_message_ids(super().with_id(line, old_id, new_id), old_id, new_id)

    def resume_commands(self, disk: str) -> list[list[str]]:
        """Give the command that imports a file, or each version's if the file does not tell.

        Neither version imports the other's files.
        """
        info = _info_in(disk)
        folder = self.place.moved(str(table(info.get("location")).get("directory", "")))
        if self.place.sub_of(folder) is None or not os.path.isdir(folder):
            folder = self.place.root
        version_1 = ["opencode", "import", disk]
        # Without `--standalone` it asks a background service, which may have another database.
        version_2 = ["opencode", "session", "import", "--standalone", "--directory", folder, disk]
        if not info:
            return [version_1, version_2]
        return [version_2 if "location" in info else version_1]

    def forget(self) -> None:
        atomic.discard(self._all_exports)

    def _databases(self) -> list[str]:
        if self._is_one_database:
            names = [os.path.basename(self.folder)]
        else:
            names = list(filter(_DATABASE.fullmatch, names_in(self.folder)))
        return [name for name in names if (self._data_folder / name).is_file()]

    def _export(self, database: str) -> None:
        # Importing sqlite3 takes time that a machine without opencode need not spend.
        from friendpack.agents.opencode.export import export

        failures = export(self._data_folder / database, cache(self._owns), self._exports / database)
        for name, error in failures.of_conversations.items():
            self._leave_out(CONVERSATIONS + name, error)
        if failures.of_database and self._may_concern_project(database):
            self._leave_out(database, failures.of_database[0])

    def _owns(self, folder: str) -> bool:
        return self.place.sub_of(real_folder(folder)) is not None

    def _may_concern_project(self, database: str) -> bool:
        if any((self._exports / database).glob("*/*.json")):
            return True
        path = self._data_folder / database
        # The newest rows are in the write-ahead log alone, which lies beside the real file.
        files = (str(path), f"{os.path.realpath(path)}-wal")
        try:
            return any(mentions(file, self.place.root) for file in files)
        except OSError:
            return True

    def _leave_out(self, inner: str, error: OSError | None) -> None:
        if error:
            self.leave_unread(AT_ROOT, inner, error)
        else:
            self.leave_unknown(AT_ROOT, inner)

    @cached_property
    def _exported(self) -> dict[str, Path]:
        return self._list_exports()

    def _list_exports(self) -> dict[str, Path]:
        """List the exports by their names in an archive.

        A second, different copy is `ID-v1.json` or `ID-beta-v2.json`.
        """
        exports: dict[str, Path] = {}
        databases = sorted(names_in(str(self._exports)), key=lambda name: (_channel(name), name))
        for database in databases:
            for version in ("v2", "v1"):
                for path in (self._exports / database / version).glob("*.json"):
                    first = exports.setdefault(path.name, path)
                    if first != path and not filecmp.cmp(first, path, shallow=False):
                        words = filter(None, [path.stem, _channel(database), version])
                        exports["-".join(words) + ".json"] = path
        return exports


def _is_dropped_by_import(message: Record) -> bool:
    """Version 2 leaves out a message that was still being written."""
    if message.get("type") == "assistant":
        return "completed" not in table(message.get("time"))
    return message.get("type") in ("shell", "compaction") and message.get("status") == "running"


def _channel(database: str) -> str:
    match = _DATABASE.fullmatch(database)
    return re.sub(r"\W", "_", match[1]) if match and match[1] else ""


def _info_in(export: str) -> Record:
    """Read what an export's first line says of its conversation. It is empty if unreadable."""
    with suppress(OSError), open(export, "rb") as file:
        header = parse_record(file.readline(_HEADER_LIMIT) + b"]}")
        return table(table(header).get("info"))
    return {}


def _tag(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


LAYOUT = OpencodeLayout
