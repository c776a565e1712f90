import pytest

from gradfit.tables import delimited, table
from gradfit.tables.reading import read


@pytest.fixture
def table_of(tmp_path):
    """Read text or bytes through a file."""

    def write_and_read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, **options)

    return write_and_read


@pytest.fixture
def small_pieces(monkeypatch):
    """Make every table large, with pieces of about a hundred rows."""
    monkeypatch.setattr(table, "LARGE_BYTES", 0)
    monkeypatch.setattr(table, "PIECE_ROWS", 100)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 30)
