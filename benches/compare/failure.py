"""The error that ends a measurement with a message."""


class Failure(Exception):
    """A result was wrong, or a program stopped."""
