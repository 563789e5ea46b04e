"""The words for each reason why a path was left out."""

from friendpack.entry import Skip
from friendpack.language import N_, _, from_english
from friendpack.reason import Reason

_TEMPLATES = {
    Reason.REGENERABLE: N_("regenerable"),
    Reason.IGNORED: N_("matches .friendpackignore or --exclude"),
    Reason.OWN_FILE: N_("friendpack's own file"),
    Reason.FOLDED: N_("part of a SQLite database that was saved as a consistent copy"),
    Reason.SPECIAL: N_("a FIFO, socket or device"),
    Reason.GIT_OBJECTS: N_("git's objects"),
    Reason.GIT_HISTORY: N_("git's history"),
    Reason.GIT_IGNORED: N_("ignored by git"),
    Reason.SUBMODULE: N_("a submodule, of which only a commit id leaves; audit it on its own"),
    Reason.COMMAND_EXCLUDES: N_("the command excludes it"),
    Reason.EDITORS_COPY: N_("an editor's backup or auto-save"),
    Reason.CONTEXT: N_("context"),
    Reason.CREDENTIALS: N_("credentials"),
    Reason.OUTSIDE_LINK: N_("a link to something that is not in the pack"),
    Reason.HOLDS_CONTEXT: N_("holds context"),
    Reason.UNREDACTABLE: N_("cannot be redacted safely"),
    Reason.UNSCANNED: N_("cannot be read, and so not redacted"),
    Reason.SECRET_NAME: N_("a secret in its name"),
    Reason.ONLINE_ONLY: N_("online-only placeholder; download the file first"),
    Reason.UNOPENABLE_NAME: N_("this system cannot open a file of that name"),
    Reason.KEPT_CHANGING: N_("kept changing while it was read"),
    Reason.LOCK_FILE: N_("a running program's lock"),
    Reason.CAME_MEANWHILE: N_("it appeared while the others were read"),
    Reason.TOO_LARGE: N_("among the largest files of a project past checkpoint_limit_mb"),
    Reason.VANISHED: N_("removed while it was read"),
    Reason.NOT_REGULAR: N_("not a regular file, and no link is followed"),
    Reason.LARGE_NOTE: N_("past the limit of {detail} MiB for a note"),
    Reason.NOT_TEXT: N_("not text in UTF-8, UTF-16 or Shift_JIS"),
    Reason.NOT_IN_CLONE: N_("not in this clone, which is partial or damaged"),
    Reason.NOT_IN_CLONE_AT: N_("not in this clone, which is partial or damaged ({detail})"),
    Reason.LFS_ABSENT: N_("its Git LFS content is not here"),
    Reason.LFS_ABSENT_AT: N_("its Git LFS content is not here ({detail})"),
    Reason.SHALLOW: N_("the clone is shallow; `git fetch --unshallow` gets them"),
    Reason.LISTED_BUT_ABSENT: N_("the packager lists it; it is not there"),
    Reason.UNSAFE_NAME: N_("its name is too long, is not valid here, or leads outside the target"),
    Reason.THROUGH_LINK: N_("it would be written through a link or a file"),
    Reason.DANGLING_HARDLINK: N_("a hard link to nothing in it"),
    Reason.ZIP_PASSWORD: N_("encrypted with a zip password"),
    Reason.ZIP_METHOD: N_("compressed with zip method {detail}"),
    Reason.ZIP_UNLISTED: N_("a member that the zip's directory does not list"),
    Reason.LARGE_PAGE: N_("the page is past the limit of 8 MiB"),
    Reason.NO_PAGE_TEXT: N_("the page's text cannot be extracted"),
    Reason.AGENT_CONTEXT_OFF: N_("the setting agent_context is off"),
    Reason.RESERVED_NAME: N_("the name .friendpack-agents is reserved; rename it"),
    Reason.HOME_LINK: N_("a link in the home folder, which is not followed"),
    Reason.UNKNOWN_FORM: N_("it is in a form that this friendpack does not know"),
    Reason.AMBIGUOUS: N_(
        "it cannot be told from the conversations of {detail}; "
        "one more prompt in it tells the hook whose it is"
    ),
    Reason.GIT_STAYS: N_("its commits stay; --with-git restores it too"),
    Reason.GIT_CHANGED: N_("it has changed since it came back"),
    Reason.NESTED: N_("a nested project; --with-nested rewinds it"),
    Reason.HOLDS_LEVEL: N_("it holds the level; name it with --only to replace it"),
    Reason.IS_SNAPSHOT: N_("a snapshot"),
    Reason.FOREIGN_LINK: N_("a link, which only this project's own snapshots are restored through"),
    Reason.NOT_AN_AGENTS_FILE: N_("not a file that an agent keeps"),
    Reason.GONE_ON: N_("the conversation has gone on since"),
    Reason.BRANCHED: N_("it went another way here; the saved one is the conversation {detail}"),
    Reason.DIVERGED: N_("it lacks turns of the saved one, which `restore --to FOLDER` writes out"),
    Reason.SHARED_MEMORY: N_("shared with {detail}; name it with --only"),
    Reason.LINKED_INTO_PROJECT: N_("a link makes it the project's {detail}; name it with --only"),
    Reason.OTHER_PROFILE: N_("it may have been saved from another profile; name it with --only"),
    Reason.UNREADABLE: N_("unreadable, so it cannot be saved first"),
    Reason.HELD_OPEN: N_("another program holds it open"),
    Reason.FOLDER_IN_USE: N_("a folder with files that must stay"),
    Reason.NO_LONGER_A_FOLDER: N_("it was a folder then, and is none now"),
    Reason.NAME_CLASH: N_("this disk takes it for {detail}; rename that"),
    Reason.NAME_REFUSED: N_("the disk refused its name: {detail}"),
    Reason.LINK_REFUSED: N_("the disk refused a link: {detail}"),
    Reason.MODE_REFUSED: N_("the disk refused its mode: {detail}"),
    Reason.TIME_REFUSED: N_("the disk refused its time: {detail}"),
    Reason.TIME_OUT_OF_RANGE: N_("the disk refused its time: out of range"),
    Reason.DAMAGED: N_("damaged; see `friendpack verify`"),
    Reason.COPY_DAMAGED: N_("the copy there is damaged"),
    Reason.COPY_MISSING: N_("it is missing there; the machine that sent it can sync again"),
    Reason.NEEDS_RECIPIENTS: N_("a passphrase covers only the newest checkpoint; use --encrypt-to"),
}


def reason_text(skip: Skip) -> str:
    if isinstance(skip.reason, Reason):
        words = _(_TEMPLATES[skip.reason]).format(detail=skip.detail)
    else:
        words = from_english(skip.reason)
    return _("not in the snapshot: {reason}").format(reason=words) if skip.is_of_moment else words
