"""The error that reaches a person as one sentence, with exit status 2."""


class AskfirstError(Exception):
    """askfirst cannot do its job. The message names the cause and, where there is one, the cure."""


class Unavailable(AskfirstError):
    """No call to the model can succeed for now."""
