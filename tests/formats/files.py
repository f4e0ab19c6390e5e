"""Small files for the tests of formats."""

import csv
import io
import json

import openpyxl

import qa_lab as qa

FERRY = "The ferry leaves Bergen at noon. It returns to Bergen at six."


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue().encode()


def workbook(*sheets, formats=(), merged=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
    for cell, number_format in formats:
        page[cell].number_format = number_format
    for cells in merged:
        page.merge_cells(cells)
    book.save(content)
    return content.getvalue()


def saved(home, content):
    """A file that holds these bytes, or else this value as JSON."""
    (home / "data.txt").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return home / "data.txt"


def load(home, content, **options):
    return qa.load_dataset(saved(home, content), **options)
