"""What a source defines and imports, read from its lines so that syntax errors do not matter."""

import re

_DEFINITION = re.compile(r"\n(?:[ \t]*+class[ \t]++(\w++)|def[ \t]++(\w++)|(\w++)[ \t]*+=(?!=))")
_IMPORT = re.compile(
    r"[\n;:][ \t]*+(?:from[ \t]++([\w.]++)[ \t]*+)?import\b(\s*+\([^()]*+|[^\n#;]*+)"
)
_MOST_PARTS = 500
_STUB = r"raise NotImplementedError\b|return \.\.\.(?:, *\.\.\.)*$"
_COMMENT_OR_DOCSTRING = r'''(?s)#[^\n]*|""".*?"""|\'\'\'.*?\'\'\''''


def defined_names(text: str) -> set[str]:
    """Classes, and the functions and variables at the top level."""
    return {"".join(groups) for groups in _DEFINITION.findall("\n" + text)}


def imported_names(text: str) -> dict[str, bool]:
    """Names that may be modules, and whether each was asked for as part of the submission."""
    names: dict[str, bool] = {}
    for package, items in _IMPORT.findall("\n" + text):
        listed = [words[0] for item in items.split(",") if (words := item.strip("( \n").split())]
        if package in (".", "solution"):
            listed = [f".{name}" for name in listed] + [package]
        elif package:
            listed = [package]
        for dotted in listed:
            is_local = dotted.startswith((".", "solution."))
            parts = dotted.lstrip(".").removeprefix("solution.").split(".")
            names[parts[0]] = is_local or names.get(parts[0], False)
    return names


def written_parts(text: str) -> dict[str, str]:
    """The code of each function, method ("Dense.build") and constant that is not a stub."""
    parts: dict[str, list[str]] = {}
    current: list[str] = []
    owner, method_indent = "", 0
    for line in re.sub(_COMMENT_OR_DOCSTRING, "", text).split("\n"):
        code = line.strip()
        if not code:
            continue
        indent = _indent(line)
        opened = re.match(r"(class|def)\s+(\w+)|([A-Z_]++)\s*=", code)
        if indent == 0 and not code.startswith(")"):
            owner, method_indent, current = "", 0, []
            if opened and opened[1] == "class":
                owner = opened[2]
                parts = {name: part for name, part in parts.items() if owner_of(name) != owner}
            elif opened:
                parts[opened[2] or opened[3]] = current
        elif owner and opened and opened[1] == "def" and method_indent in (0, indent):
            method_indent, current = indent, []
            parts[f"{owner}.{opened[2]}"] = current
        current.append(line.rstrip())
        if len(parts) > _MOST_PARTS:
            break
    return {name: "\n".join(lines) for name, lines in parts.items() if not _is_stub(lines)}


def owner_of(part: str) -> str:
    return part.partition(".")[0]


def _is_stub(lines: list[str]) -> bool:
    """A marker that was left behind below the student's own `return` does not count."""
    returned_at = set()
    for line in lines:
        code = line.strip()
        if re.match(_STUB, code):
            return _indent(line) not in returned_at
        if code.startswith("return "):
            returned_at.add(_indent(line))
    return False


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
