"""{{name}} and {{name:format}} placeholders, in commands, environment variables and input files."""

import re
from collections.abc import Mapping
from typing import Any

from gasbfo.evaluate.external.formats import as_text, check_format
from gasbfo.evaluate.options import suggest
from gasbfo.space.parameters import Choice, Parameter

# No braces inside, so that JSON's own, as in {"a":{{a}}}, are left alone.
PLACEHOLDER = re.compile(r"\{\{[ \t]*([^{}\n]+?)[ \t]*\}\}")
PATHS = ("here", "directory")


class Placeholders:
    """Checks and fills the placeholders that name `parameters`. A placeholder is a match of `PLACEHOLDER`."""

    def __init__(self, parameters: Mapping[str, Parameter]) -> None:
        self._parameters = parameters

    def check(self, text: str, where: str) -> None:
        for placeholder in {match[0]: match for match in PLACEHOLDER.finditer(text)}.values():
            name, spec = self._split(placeholder)
            try:
                if name not in self._parameters:
                    raise ValueError(f"is not a parameter: {suggest(name, self._parameters)}")
                if spec:
                    check_format(self._parameters[name], spec)
            except ValueError as error:
                raise ValueError(f"{where} has {placeholder[0]}, which {error}") from None

    def name_of(self, placeholder: re.Match[str]) -> str:
        return self._split(placeholder)[0]

    def names_in(self, text: str) -> set[str]:
        return set(map(self.name_of, PLACEHOLDER.finditer(text)))

    def texts_of(self, placeholder: re.Match[str]) -> list[str]:
        """The values that it may take which are text, and so not of our own making as numbers are."""
        parameter = self._parameters[self.name_of(placeholder)]
        return [label for label in parameter.choices if isinstance(label, str)] if isinstance(parameter, Choice) else []

    def value_of(self, placeholder: re.Match[str], values: Mapping[str, Any]) -> str:
        """An inactive parameter's is empty."""
        name, spec = self._split(placeholder)
        return as_text(values[name], spec) if name in values else ""

    def fill(self, text: str, values: Mapping[str, Any]) -> str:
        """Put values in. A value is never read as a placeholder."""
        return PLACEHOLDER.sub(lambda placeholder: self.value_of(placeholder, values), text)

    def fill_parts(self, parts: list[str], values: Mapping[str, Any]) -> list[str]:
        """Fill a command's arguments or a file's lines, leaving out those that name an inactive parameter."""
        return [self.fill(part, values) for part in parts if self.names_in(part) <= values.keys()]

    def _split(self, placeholder: re.Match[str]) -> tuple[str, str]:
        """The name and the format. A name may hold colons itself."""
        name, colon, spec = placeholder[1].rpartition(":")
        return (name.rstrip(), spec) if colon and placeholder[1] not in self._parameters else (placeholder[1], "")
