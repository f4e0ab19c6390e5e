import csv
import io
import zipfile

import pytest

import qa_lab as qa
from tests.formats.files import FERRY, load, sheet, workbook

HEADER = ["context", "question", "answer"]


def column_of(home, cells):
    rows = [[FERRY, f"Question {number}?", "noon", cell] for number, cell in enumerate(cells)]
    return load(home, sheet([[*HEADER, "extra"], *rows]))["extra"]


@pytest.mark.parametrize("cells", [["1.1", "1.10"], ["1.9", "1.20"], ["007", "12"], ["1", "2", "K"], ["n/a", "none"]])
def test_text_that_looks_like_numbers_stays_text(home, cells):
    assert column_of(home, cells).tolist() == cells


@pytest.mark.parametrize("cells", [["1999", "2001"], ["1.50", "2.25"], ["1.0", "0.25", "1e-05", "1.2E+03"]])
def test_numbers_become_numbers(home, cells):
    assert column_of(home, cells).tolist() == list(map(float, cells))


def test_numbers_with_commas_are_not_guessed_at(home):
    cells = [f"{number},500" for number in range(1, 12)]
    assert column_of(home, cells).tolist() == cells


@pytest.mark.parametrize("odd", ["n/a", "-", "#DIV/0!", "ask Ola"])
def test_one_odd_cell_is_left_blank(home, capsys, odd):
    column = column_of(home, [*range(20), odd])
    assert column[:20].tolist() == list(range(20)) and column.isna()[20]
    assert f"extra is read as numbers, with 1 cell left blank ({odd!r})" in capsys.readouterr().err


@pytest.mark.parametrize("header", ["prediction", "system_a"])
def test_predictions_in_the_sheet_keep_their_zeros(home, header):
    data = load(
        home, sheet([[*HEADER, header], *([f"It is {price}", "Cost?", price, price] for price in ("1.50", "2.10"))])
    )
    assert qa.evaluate(data, data[["id", header]].set_axis(["id", "prediction"], axis=1))["em"].tolist() == [1, 1]


def test_the_csv_modules_limit_is_left_as_it_was(home):
    limit = csv.field_size_limit()
    assert len(load(home, sheet([HEADER, ["noon " * 50_000, "When?", "noon"]]))["context"][0]) == 250_000
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (2.5, "0", "3"),
        (0.125, "0%", "13%"),
        (1.005, "0.00", "1.01"),
        (7, "000", "007"),
        (-5, '"$"#,##0', "-$5"),
        (1500, "[$$-409]#,##0.00", "$1,500.00"),
        (1500, "[$€-2] #,##0.00", "€ 1,500.00"),
        (1500, '#,##0.00\\ "€"', "1,500.00 €"),
        (1500, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$ 1,500.00"),
        (0.1 + 0.2, "General", "0.3"),
        (1e-05, "General", "0.00001"),
    ],
)
def test_a_number_in_excel_reads_as_shown(home, value, number_format, shown):
    content = workbook([HEADER, [FERRY, "How much?", value]], formats=[("C2", number_format)])
    assert load(home, content)["answers"][0] == [shown]


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        (0.5, "# ?/?", "cell C2 holds 0.5 in the format"),
        (-5, "0;(0)", "cell C2 holds -5 in the format"),
        ("=MID(A2,5,5)", "General", "formula in cell C2 has no stored value"),
        ("#N/A", "General", "cell C2 shows the error #N/A"),
    ],
)
def test_a_cell_whose_text_is_unknown_is_named_where_it_matters(home, value, number_format, cause):
    with pytest.raises(qa.InputError, match=cause):
        load(home, workbook([HEADER, [FERRY, "What?", value]], formats=[("C2", number_format)]))
    beside = workbook([[*HEADER, "extra"], [FERRY, "When?", "noon", value]], formats=[("D2", number_format)])
    assert load(home, beside)["extra"][0] == (None if isinstance(value, str) else value)


def test_a_formula_reads_as_its_stored_value_unless_that_is_a_placeholder(home):
    def storing(value):
        content = io.BytesIO()
        original = zipfile.ZipFile(io.BytesIO(workbook([HEADER, [FERRY, "How many?", "=3+3"]])))
        with zipfile.ZipFile(content, "w") as copy:
            for name in original.namelist():
                copy.writestr(name, original.read(name).replace(b"</f>", b"</f><v>%d</v>" % value))
        return content.getvalue()

    assert load(home, storing(6))["answers"][0] == ["6"]
    with pytest.raises(qa.InputError, match="no stored value"):
        load(home, storing(0))


def test_a_merged_cell_holds_for_each_of_its_rows(home):
    rows = [["My quiz"], HEADER, [FERRY, "When?", "noon"], [None, "Where?", "Bergen"], [], ["To Oslo.", "To?", "Oslo"]]
    data = load(home, workbook(rows, merged=["A1:C1", "A3:A5"], formats=[("XFD3", "0.00")]))
    assert data["context"].tolist() == [FERRY, FERRY, "To Oslo."]
