"""The one family of errors that users are shown."""


class ResightError(Exception):
    """A failure with a stable `code` and a `detail` that names the cause."""

    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class UnauthorizedError(ResightError):
    status = 401


class ForbiddenError(ResightError):
    status = 403


class NotFoundError(ResightError):
    status = 404


class ConflictError(ResightError):
    status = 409


class TooLargeError(ResightError):
    status = 413


class InvalidInputError(ResightError):
    status = 422


class UnavailableError(ResightError):
    """The same request may succeed later."""

    status = 503


def error_of(status: int, code: str, detail: str) -> ResightError:
    """Rebuild an error that has crossed a network."""
    kinds = {kind.status: kind for kind in ResightError.__subclasses__()}
    return kinds.get(status, ResightError)(code, detail)
