"""The one exception that commands report as a plain line."""

from collections.abc import Iterable


class LayerlabError(Exception):
    """Bad input. The message names the cause; the command line prints it and exits with 2."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` was most likely meant to be, whatever its case."""
    from difflib import get_close_matches

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    return by_lower_case[matches[0]] if matches else None


def unknown(what: str, name: str, known: Iterable[str]) -> LayerlabError:
    """An error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    guess = nearest(name, names)
    advice = f"Did you mean {guess!r}?" if guess else f"Choose from: {', '.join(names)}."
    return LayerlabError(f"Unknown {what} {name!r}. {advice}")
