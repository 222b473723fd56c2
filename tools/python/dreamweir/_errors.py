"""The package's exception, apart from gRPC so that any process may import it."""


class DreamweirError(Exception):
    """A call or a command was refused or failed, or an experiment failed."""


class UnreachableError(DreamweirError):
    """The call may or may not have arrived."""
