"""Text that came from a user or a user's file."""


def printable(text: str) -> str:
    """Without control characters, which could steer a terminal and which PostgreSQL may refuse."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else "?" for char in text)
