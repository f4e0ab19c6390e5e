"""Small files for the tests of formats."""

import csv
import io
import json

import openpyxl

import qa_lab as qa
from qa_lab.core.protocol import Unanswered
from qa_lab.formats.predictions import load_predictions
from qa_lab.formats.tables import Told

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


def answers_in(source, data=None):
    """The answers by id, from predictions or, with no source, from the data itself."""
    if data is None:
        data = [{"id": id_, "question": "Where?", "answer": "x"} for id_ in ("0012", "7", "a", "b", "c", "q", "query")]
    answers = load_predictions(data, source, Told()).answers
    return {answer.id: answer for answer in answers if not isinstance(answer, Unanswered)}
