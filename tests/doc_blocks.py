"""The Python examples of the README and the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"^(?P<off> *<!-- not run -->\n)?(?P<indent> *)```python\n(?P<code>.*?)^ *```$", re.M | re.S)


def blocks(page):
    """The code of each block, except those marked `<!-- not run -->`."""
    found = _BLOCK.finditer(page.read_text())
    return [re.sub(f"(?m)^{block['indent']}", "", block["code"]) for block in found if not block["off"]]
