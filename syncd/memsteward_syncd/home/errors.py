"""Failures that the operator can act on. The CLI prints each as one line, without a traceback."""


class HostError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class UsageError(HostError):
    """The command was called wrongly; the CLI exits with 2."""


class NotFoundError(HostError):
    """No candidate, memory, agent or namespace has that name."""


class StaleError(HostError):
    """Someone else decided or changed it first."""


class ModelFailedError(HostError):
    """A model could not be loaded or did not answer."""


class EmbeddingError(ModelFailedError):
    """The embedding model could not be loaded or did not answer."""


class HubUnreachableError(HostError):
    """The hub did not answer, or cannot serve now. The same call may work later."""


class HubRefusedError(HostError):
    """The hub answered with an error; `code` is its SQLSTATE or PostgREST code."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class FencedError(HostError):
    """The hub belongs to another host, or to a newer copy of this one."""
