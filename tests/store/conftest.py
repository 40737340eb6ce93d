import pytest


@pytest.fixture
def imported(tmp_path):
    """Saves text as a file, and imports it into a study."""

    def imported(study, text, name="in.csv", **options):
        (tmp_path / name).write_text(text)
        return study.import_table(tmp_path / name, **options)

    return imported
