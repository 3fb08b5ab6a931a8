"""What a diagnosis comes to."""

from dataclasses import dataclass


@dataclass
class Finding:
    mistake: str | None
    message: str
    hint: str = ""
    convention: bool = False
