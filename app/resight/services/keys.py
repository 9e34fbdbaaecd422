"""The admin key."""

import logging
import secrets

from resight.domain.errors import InvalidInputError
from resight.domain.settings import Settings

log = logging.getLogger(__name__)


def admin_key(settings: Settings) -> str:
    """The key that is set, else the data folder's own, which the first start makes."""
    if not settings.api_key:
        if not settings.key_file.exists():
            partial = settings.key_file.with_suffix(".partial")
            partial.touch(0o600)
            partial.write_text(secrets.token_urlsafe(32) + "\n")
            partial.replace(settings.key_file)
        log.info("the API key is in %s", settings.key_file)
    key = settings.key()
    if not (key and key.isascii() and key.isprintable()):
        source = "RESIGHT_API_KEY" if settings.api_key else settings.key_file
        raise InvalidInputError("bad_setting", f"{source}: a key must be one line of ASCII text")
    return key
