"""The ways in which decrypting an archive fails."""

from friendpack.errors import DamagedError, EncryptedError
from friendpack.language import _


class NoKeyError(EncryptedError):
    """An archive is encrypted, and nothing that opens it was given."""


class WrongKeyError(NoKeyError):
    """What was given does not open the archive."""


def corrupt_data() -> DamagedError:
    return DamagedError(_("the encrypted data is cut short or corrupt"))


def no_passphrase() -> NoKeyError:
    return NoKeyError(_("it is encrypted with a passphrase"), _("Give --passphrase-file FILE."))
