"""The words for how a folder is known to be synced, and for keeping the context out of it."""

from friendpack.language import N_, _
from friendpack.system.sync_evidence import Sign, Synced

_SIGNS = {
    Sign.SETTINGS_FILE: N_("{name} names {root}"),
    Sign.VARIABLE: N_("the variable {name} names {root}"),
    Sign.REGISTRY: N_("the registry names {root}"),
    Sign.LOCATION: N_("it is in {name}"),
    Sign.ICLOUD_TWIN: N_("iCloud Drive has a {name} folder"),
    Sign.MARKER: N_("{root} has {name}"),
    Sign.FOLDER_NAME: N_("it is in a folder named {name}"),
    Sign.MOUNT: N_("{root} is mounted as {name}"),
    Sign.NETWORK_DRIVE: N_("{root} is mounted as a network drive"),
}

_EXCLUSIONS = {
    "Dropbox": N_(
        "Mark .friend as ignored (`attr -s com.dropbox.ignored -V 1 .friend` on Linux), or "
        "list it in rules.dropboxignore at the top of Dropbox, which holds only for new files."
    ),
    "iCloud Drive": N_("Rename .friend to .friend.nosync, and make .friend a link to that."),
    "Nextcloud/ownCloud": N_("Add `.friend` to the client's list of ignored files."),
    "Syncthing": N_(
        "Put `.friend` on the first line of .stignore at the top of the synced folder, "
        "on each device."
    ),
    "Resilio Sync": N_("Add `.friend` to .sync/IgnoreList, on each peer."),
    "MEGA": N_("Exclude .friend in the .megaignore at the top of the synced folder."),
    "Seafile": N_("Add `.friend/` to seafile-ignore.txt at the top of the library."),
}


def evidence_text(synced: Synced) -> str:
    return _(_SIGNS[synced.sign]).format(name=synced.name, root=synced.root)


def exclusion_text(synced: Synced) -> str | None:
    """Say how to keep `.friend` from syncing, if the provider has a way."""
    return _(_EXCLUSIONS[synced.provider]) if synced.provider in _EXCLUSIONS else None


def synced_document(synced: Synced) -> dict[str, object]:
    return {
        "provider": synced.provider,
        "evidence": evidence_text(synced),
        "certain": synced.certain,
        "exclusion": exclusion_text(synced),
        "root": str(synced.root),
    }
