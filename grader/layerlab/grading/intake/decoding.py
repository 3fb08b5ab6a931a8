"""Bytes to text, for platforms' side files."""

from layerlab import text


def decode(data: bytes) -> str | None:
    decoded = text.decode(data)
    return decoded and "\n".join(decoded.content.splitlines())
