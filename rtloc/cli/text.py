"""Text for a terminal."""


def printable(text: str) -> str:
    """`text` with control characters escaped, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
