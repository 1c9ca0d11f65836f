"""The error that users see."""


class InputError(ValueError):
    """Something a user supplied is wrong. The message is one line, and names the cause."""
