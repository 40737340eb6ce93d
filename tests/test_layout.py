"""The source stays easy to survey. `lint-imports` checks who imports whom."""

import pytest
from doc_blocks import ROOT

SOURCE = ROOT / "src"
FOLDERS = sorted({path.parent.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py")})


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_holds_at_most_20_files(folder):
    assert sum(path.is_file() for path in (SOURCE / folder).iterdir()) <= 20
