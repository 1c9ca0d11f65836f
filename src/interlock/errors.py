"""The errors that users see."""


class InputError(ValueError):
    """Something a user supplied is wrong. The message is one line, and names the cause."""


class ObservationError(InputError):
    """An observation breaks the policy's contract. None of it was handed over."""
