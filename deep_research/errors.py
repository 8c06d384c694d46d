"""The errors, one class for each reaction. Each message names the cause and the fix."""

from deep_research.messages import Message, verbatim


class DeepResearchError(Exception):
    """Any error of this class is safe to show to the user. `str` gives it in English."""

    def __init__(self, message: Message | str = "") -> None:
        self.message = verbatim(message) if isinstance(message, str) else message
        super().__init__(str(self.message))


class InputError(DeepResearchError):
    """The caller must change what it asked for."""


class UnknownReportError(InputError):
    """No report has that id, or it has just been deleted."""

    def __init__(self) -> None:
        super().__init__(Message("unknown_report"))


class ConfigError(DeepResearchError):
    """A person must change a setting, a model name or an account. Retrying cannot help."""


class CredentialError(ConfigError):
    """A key is missing or was refused."""


class StorageError(DeepResearchError):
    """The database or the data folder cannot be used."""


class TransientError(DeepResearchError):
    """The same call may work later, though not before `retry_after` seconds."""

    def __init__(self, message: Message | str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class DatabaseUnavailableError(StorageError, TransientError):
    """The database is locked, restarting or out of reach."""


class BlockedError(TransientError):
    """A search engine takes us for a robot, and is being left alone for a while."""


class PromptTooLongError(DeepResearchError):
    """The model needs a smaller request."""


class ContentRefusedError(DeepResearchError):
    """The provider's moderation refused something in the prompt. Resending it cannot help."""


class PictureRejectedError(DeepResearchError):
    """The model takes no pictures, or would not take this one."""


class UnreadableError(DeepResearchError):
    """One page or file gave no text. The research goes on without it."""


class ResearchError(DeepResearchError):
    """The services replied, but with nothing that a report can be made from."""
