"""The errors that amsod raises on purpose. Each message is one line, fit to show to a user."""


class AmsodError(Exception):
    """Something that the user can fix."""


class InputError(AmsodError, ValueError):
    """A picture, file, name or setting cannot be used."""


class ModelError(AmsodError):
    """A model cannot be loaded, or cannot run on the chosen device."""
