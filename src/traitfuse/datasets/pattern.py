"""Patterns, which say where in a path each field of an image stands."""

import re
from collections.abc import Collection

from traitfuse.core.errors import BadInput, unknown
from traitfuse.core.limits import MAX_PATTERN_FIELDS
from traitfuse.datasets.entry import FIELDS, meant_field

FIELD = re.compile(r"(\{\w+(?:\.\d)?(?::\d{1,3}|/[1-9]\d{0,5})?\}|\*+)")


class Pattern:
    """`{name}` is a field, `{name:3}` one of three characters, and `*` is anything but a slash.

    `{name.1}` and `{name.2}` are pieces of one field. `{subject/10}` is a file number that runs
    from 1, with ten files for each subject.
    """

    def __init__(self, pattern: str, given: Collection[str]) -> None:
        """`given` are the fields that are known without the path."""
        pieces = FIELD.split(pattern.replace("\\", "/").removeprefix("./"))
        if len(pieces) // 2 > MAX_PATTERN_FIELDS or any(
            re.search("[{}]", text) for text in pieces[::2]
        ):
            raise BadInput(
                f"the pattern {pattern!r} needs up to {MAX_PATTERN_FIELDS} fields like {{subject}}"
            )
        self._groups: list[str] = []
        self._runs: dict[str, int] = {}
        expression = re.escape(pieces[0])
        for field, text in zip(pieces[1::2], pieces[2::2], strict=True):
            expression += "[^/]*" if field[0] == "*" else self._group(field.strip("{}").lower())
            expression += re.escape(text)
        names = {group.partition(".")[0] for group in self._groups}
        if "subject" not in names:
            raise BadInput(f"the pattern {pattern!r} has no {{subject}}")
        if "trait" not in names and "trait" not in given:
            raise BadInput(f"the pattern {pattern!r} has no {{trait}}, so name the trait (--trait)")
        self._expression = re.compile(expression, re.IGNORECASE)
        # Positions often hold the separator, and the subject may then take too much of the name.
        shortest = expression.replace("[^/]+", "[^/]+?") if "position" in names else expression
        self._shortest = re.compile(shortest, re.IGNORECASE)

    def _group(self, field: str) -> str:
        field, _, run = field.partition("/")
        group, _, width = field.partition(":")
        name = group.partition(".")[0]
        if group in self._groups:
            return f"(?P=g{self._groups.index(group)})"
        if not name.isidentifier() or (name not in FIELDS and meant_field(name, FIELDS)):
            raise BadInput(f"in the pattern: {unknown('field', name, FIELDS)}")
        self._groups.append(group)
        if run:
            self._runs[group] = int(run)
        content = "[0-9]+" if run else f"[^/]{{{width}}}" if width else "[^/]+"
        return f"(?P<g{len(self._groups) - 1}>{content})"

    def fields(self, path: str) -> dict[str, str] | None:
        """None if the path does not fit."""
        match = self._expression.fullmatch(path)
        if match is None:
            return None
        other = self._shortest.fullmatch(path) or match
        for group, one, two in zip(self._groups, match.groups(), other.groups(), strict=True):
            if group == "subject" and one != two:
                raise BadInput(
                    f"the subject may be {one!r} or {two!r}; give its width, as in {{subject:3}}, "
                    "or the position's pieces, as in {position.1}_{position.2}"
                )
        fields, implied = dict[str, str](), {}
        for group, value in sorted(zip(self._groups, match.groups(), strict=True)):
            if group in self._runs:
                if int(value) == 0:
                    raise BadInput("running file numbers start at 1, not 0")
                owner, sample = divmod(int(value) - 1, self._runs[group])
                value, implied["sample"] = str(owner + 1), str(sample + 1)
            name = group.partition(".")[0]
            fields[name] = f"{fields[name]}_{value}" if name in fields else value
        return implied | fields
