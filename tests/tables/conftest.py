from datetime import datetime, time, timedelta

import pytest
import xlsxwriter

from gradfit.tables import delimited, table
from gradfit.tables.reading import read

FORMATS = {datetime: "yyyy-mm-dd hh:mm", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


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


@pytest.fixture
def workbook(tmp_path):
    """Write sheets, each given as a list of rows."""

    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for r, row in enumerate(rows):
                    for c, cell in enumerate(row):
                        style = book.add_format({"num_format": FORMATS.get(type(cell), "General")})
                        sheet.write(r, c, cell, style)
        return tmp_path / "book.xlsx"

    return write
