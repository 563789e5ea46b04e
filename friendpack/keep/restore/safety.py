"""Save what a restore is about to change, so that `undo` can bring it back."""

from friendpack.archive.manifest import Scope
from friendpack.crypto.errors import NoKeyError, WrongKeyError
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import tree_order, with_ancestors
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.snapshot.plan import SnapshotPlan, require_may_keep
from friendpack.keep.snapshot.save import save
from friendpack.keep.snapshot.write import Saved
from friendpack.language import _
from friendpack.project.find import level_with_nested
from friendpack.store.moment import SAFETY_LABEL


def safety_encryption(plan: RestorePlan, keys: Keys) -> EncryptTo | None:
    """Choose the encryption, so that what the user keeps encrypted is not stored as plaintext.

    Unless the settings choose the recipients, they are those of an archive that these keys have
    just opened: a safety snapshot that its owner cannot open would be no safety.
    """
    project = plan.project
    if configured := project.encryption():
        return configured
    opened = plan.archive
    if not opened.encrypted:
        newest = next((moment for moment in project.store.moments() if not moment.safety), None)
        if newest is None or not newest.encrypted:
            return None
        try:
            opened = newest.open(keys)
        except NoKeyError as error:
            if isinstance(error, WrongKeyError) and newest.recipients:
                return keys.encryption()
            message = _("{ref} is encrypted, so the safety snapshot must be too")
            raise NoKeyError(message.format(ref=newest.shown_ref), error.hint) from error
    if opened.manifest and opened.manifest.recipients:
        return EncryptTo(opened.manifest.recipients)
    return keys.encryption()


def save_safety(plan: RestorePlan, encryption: EncryptTo | None) -> Saved:
    """Save every path that the plan touches. Its manifest also names those that are absent now."""
    project = plan.project
    touched = with_ancestors([*(change.path for change in plan.changes), *plan.folders])
    paths = sorted(touched, key=tree_order)
    present = {change.path for change in plan.changes if change.before} | plan.existing.keys()
    level = level_with_nested(project, plan.existing)
    require_may_keep(project, level, project.store.folder, encrypted=encryption is not None)
    return save(
        SnapshotPlan(
            files=plan.files,
            items=list(plan.files.listing(path for path in paths if path in present)),
            context=plan.context,
            level=level,
            scope=Scope.PATHS,
            paths=tuple(paths),
            label=SAFETY_LABEL,
            before_restoring=plan.undoes or plan.archive.path.name,
            encryption=encryption,
        )
    )
