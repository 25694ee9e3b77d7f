"""Why a file was left as it was."""


class EditRefused(ValueError):
    """Nothing was changed. The message tells the model how to make its next try land."""


class AlreadyApplied(EditRefused):
    """The file already holds what the edit asks for."""
