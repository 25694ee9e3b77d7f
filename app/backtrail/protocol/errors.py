"""Failures that the person can mend. Anything else that is raised is a bug."""


class BacktrailError(Exception):
    """Says what went wrong, and what to do next."""

    def __init__(self, cause: str, action: str = "") -> None:
        super().__init__(f"{cause} {action}".strip())
        self.cause = cause
        self.action = action


class NeedsConsent(BacktrailError):
    """Nothing was done, because the person has to agree first."""


class WrongUsage(BacktrailError):
    """A command, or one of its arguments, makes no sense."""


class AlreadyOpen(BacktrailError):
    """Another process owns this very folder."""


class NoRepository(BacktrailError):
    def __init__(self) -> None:
        super().__init__("This folder is not in a Git repository.", "Run `git init` first.")


class Stopped(BacktrailError):
    """The work was stopped by someone other than who asked for it."""


class ModelError(BacktrailError):
    """A model gave no usable reply."""


class TooLong(ModelError):
    """The prompt does not fit the model's window."""

    window: int | None = None  # in tokens, if the server has shown it


class OverBudget(BacktrailError):
    """A request was not made, because the cap is reached."""


class NoTools(ModelError):
    """The model, or its server, takes no tool definitions."""


class NoModel(ModelError):
    """No model is chosen, or its key is missing or was rejected."""
