import json
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
from nbclient.exceptions import CellExecutionError

import qa_lab as qa
from benchmarks.grounding_data import TEST, labelled
from tests.notebooks.refresh import FOLDER, execute, fetch_downloads, notebook_environment

NOTEBOOKS = sorted(set(FOLDER.glob("*.ipynb")) - {FOLDER / "00_start.ipynb"})


@pytest.fixture(scope="module", autouse=True)
def downloads():
    fetch_downloads()


def nbval(path, home):
    environment = notebook_environment(home) | {"QA_LAB_CACHE": str(home / "cache")}
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", "-p", "no:cacheprovider", path]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def with_settings(number, settings):
    notebook = nbformat.read(next(FOLDER.glob(f"{number}_*.ipynb")), 4)
    next(cell for cell in notebook.cells if cell.cell_type == "code").source += f"\n{settings}"
    return notebook


def printed(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "\n".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_gives_its_saved_outputs(path, home):
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in cells), "nbval doesn't compare a cell that was never run"
    compared = [output for cell in cells if "tags" not in cell.metadata for output in cell.outputs]
    assert sum("image/png" not in output.get("data", {}) for output in compared) >= 3
    assert path.stat().st_size < 1e6 and notebook.metadata.qa_lab.edition >= 3
    finished = nbval(path, home)
    assert finished.returncode == 0, finished.stdout[-5000:]


def test_a_changed_result_fails(home):
    nbformat.write(with_settings("02", "MODEL = lambda question, context: context[:9]"), home / "changed.ipynb")
    finished = nbval(home / "changed.ipynb", home)
    assert finished.returncode == 1 and "Cell outputs differ" in finished.stdout
    assert "execution caused an exception" not in finished.stdout


def test_the_start_page_leads_to_every_notebook():
    page = "".join(cell.source for cell in nbformat.read(FOLDER / "00_start.ipynb", 4).cells)
    assert [path.name for path in NOTEBOOKS if f"]({path.name})" not in page] == []


@pytest.fixture
def own_files(home, results, starter):
    """A sheet with an unusual header, one without passages, and two systems' predictions of different sorts."""
    sheet = starter[["id", "context", "question"]].assign(answer=starter["answers"].str[0])
    sheet.rename(columns={"context": "Body"}).to_csv(home / "sheet.csv", index=False)
    sheet.drop(columns="context").to_csv(home / "open.csv", index=False)
    results[["id", "prediction"]].to_csv(home / "my_preds.csv", index=False)
    written = pd.Series(("It is " + sheet["answer"].where(sheet.index % 3 > 0, "unclear")).tolist(), sheet["id"])
    (home / "written.json").write_text(json.dumps(written.to_dict()))
    qa.save_results(qa.judge(qa.evaluate(home / "open.csv", home / "written.json")), "judged.parquet")


@pytest.mark.slow
@pytest.mark.parametrize("number", ["02", "03", "04", "05", "06", "08"])
@pytest.mark.parametrize(
    ("data", "first", "second", "name"),
    [
        ('"sheet.csv"; COLUMNS = {"context": "Body"}', "my_preds.csv", "written.json", "my_preds"),
        ('"open.csv"', "judged.parquet", "judged.parquet", "written"),
    ],
    ids=["predictions", "judged results without passages"],
)
def test_the_settings_cell_alone_selects_the_data_and_the_system(own_files, home, number, data, first, second, name):
    notebook = with_settings(number, f"DATA = {data}\nMODEL, MODELS = {first!r}, {[first, second]!r}")
    notebook.cells.append(nbformat.v4.new_code_cell("import sys; assert 'tensorflow' not in sys.modules"))
    text = printed(execute(notebook, home))
    assert number in ("02", "03") or "Skipped" in text
    assert number in ("03", "05") or name in text
    assert number != "08" or f"Why {name} fails" in (home / "report.html").read_text("utf-8")


@pytest.fixture
def ragas_file(home, starter):
    """A pipeline's log, whose second answer is wrong and whose third question missed its passage."""
    rows = starter.drop_duplicates("context").head(3)
    log = {
        "user_input": rows["question"],
        "retrieved_contexts": [[rows["context"].iloc[at], "Nothing of use."] for at in (0, 1, 0)],
        "reference_contexts": [[text] for text in rows["context"]],
        "reference": rows["answers"].str[0],
        "response": [f"It is {rows['answers'].iloc[0][0]}.", "It is a walrus.", "It is a teapot."],
    }
    pd.DataFrame(log).to_csv(home / "ragas.csv", index=False)
    return log


def run_and_check(number, settings, check, home):
    notebook = with_settings(number, settings)
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    return printed(execute(notebook, home))


@pytest.mark.slow
@pytest.mark.parametrize("number", ["02", "03", "04", "05", "08", "09", "10", "11"])
def test_data_that_holds_answers_is_analysed_as_it_is(ragas_file, home, number):
    check = f"""
import sys
assert "tensorflow" not in sys.modules
table = {"losses" if number == "04" else "results"}.sort_index()
assert table["prediction"].tolist() == {ragas_file["response"]}
assert [[passage["text"] for passage in row] for row in table["passages"]] == {ragas_file["retrieved_contexts"]}
assert {number != "10"} or table["stage"].tolist() == ["correct", "misread", "not_retrieved"]
"""
    run_and_check(number, "DATA = 'ragas.csv'", check, home)


@pytest.mark.slow
def test_a_reader_that_the_settings_name_reads_the_files_own_passages(ragas_file, home):
    settings = "DATA, MODEL, OTHER_MODEL = 'ragas.csv', lambda question, context: context[-15:], None"
    run_and_check("10", settings, "assert set(results['prediction']) == {'Nothing of use.'}", home)


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(
    ("number", "file", "said"),
    [
        ("10", "retrieval/haystack-results.csv", "107 questions come with their own passages"),
        ("09", "repeats/sac3-nq.jsonl.gz", "sometimes"),
    ],
)
def test_real_logs_need_only_their_name(home, real_data, number, file, said):
    assert said in run_and_check(number, f"DATA = {str(real_data / file)!r}", "assert MODEL is None", home)


@pytest.mark.slow
@pytest.mark.parametrize("other_ks", [[], [3], [5]])
def test_notebook_10_keeps_its_tags_in_the_comparison(home, other_ks):
    settings = f"OTHER_KS, OTHER_MODEL, QUESTIONS = {other_ks}, None, 20\nMODEL = lambda question, context: 'Io'"
    check = """
tags.tag(row := qa.sample_losses(blamed, 1).iloc[0], "look_alike", note="a telling note")
if len(by_k) > 1:
    explorer = qa.Explorer(change.rows, tags=tags)
    explorer._panel.act("select", words="a telling note")
    assert explorer.selection["id"].tolist() == [row["id"]] and "look_alike" in explorer._panel.state["cards"]
"""
    assert ("From <lambda> to <lambda> (top 5)" in run_and_check("10", settings, check, home)) == (other_ks == [5])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "settings", "cause"),
    [
        ("06", "MODELS = ['my_preds.csv']", "A comparison needs two systems"),
        ("06", "MODELS = ['my_preds.csv', 'mistyped.csv']", "There is no file or folder mistyped.csv"),
        ("10", "DATA = 'judged.parquet'", "don't say what was retrieved"),
    ],
)
def test_settings_that_cannot_work_say_why(own_files, home, number, settings, cause):
    with pytest.raises(CellExecutionError) as raised:
        execute(with_settings(number, settings), home)
    assert raised.value.ename == "InputError" and cause in raised.value.evalue


@pytest.mark.slow
def test_notebook_6_compares_the_systems_that_one_file_holds(home, results):
    qa.save_results(pd.concat([results, qa.evaluate(results, lambda question: "Io", name="other")]), "both.parquet")
    assert "From guess to other" in printed(execute(with_settings("06", "DATA = 'both.parquet'"), home))


@pytest.mark.slow
def test_training_again_on_a_corrected_file_starts_a_new_run(own_files, home):
    settings = "DATA, COLUMNS, EPOCHS, MODEL = 'sheet.csv', {'context': 'Body'}, 1, 'baseline'"
    execute(with_settings("01", settings), home)
    sheet = home / "sheet.csv"
    sheet.write_text(sheet.read_text("utf-8").replace("Who manages", "Who runs"), "utf-8")
    execute(with_settings("01", settings), home)
    assert len(qa.records("runs")) == 2


@pytest.mark.slow
def test_training_for_one_epoch_names_a_folder_that_loads(home):
    text = printed(execute(with_settings("01", "EPOCHS = 1"), home))
    folder = text.partition('set MODEL = "')[2].partition('"')[0]
    assert len(qa.load_system(folder).record["history"]) == 1


@pytest.mark.slow
@pytest.mark.real_data
def test_notebook_10_blames_the_retriever_for_every_morehopqa_question_that_lacks_a_passage(home, real_data):
    settings = f"""
DATA, K = {str(real_data / "retrieval/morehopqa.json.gz")!r}, 2
known = {{row.question: row for row in qa.load_dataset(DATA).itertuples()}}

def MODEL(question, context):
    row = known[question]
    return row.answers[0] if all(passage["text"] in context for passage in row.gold_passages) else "unclear"

OTHER_MODEL = MODEL
"""
    notebook = with_settings("10", settings)
    check = """
assert set(blamed["stage"]) == {"correct", "partly_retrieved", "not_retrieved"}
assert qa.retrieval_scores(results)["score"]["recall@2"] == results["em"].mean() < 0.5
"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    assert "partly_retrieved" in printed(execute(notebook, home))


@pytest.mark.slow
@pytest.mark.parametrize("number", ["02", "03", "08"])
def test_the_settings_cell_takes_a_log_with_no_golds_and_nested_fields(home, results, number):
    items = [{"in": {"q": row.question, "doc": row.context}, "out": row.prediction} for row in results.itertuples()]
    (home / "log.json").write_text(json.dumps({"run": {"items": items}}))
    columns = {"question": "in.q", "context": "in.doc", "prediction": "out"}
    notebook = with_settings(number, f"DATA, MODEL, COLUMNS, ROWS = 'log.json', None, {columns}, 'run.items'")
    notebook.cells.append(nbformat.v4.new_code_cell("assert len(losses) == 25 and results['em'].isna().all()"))
    assert "There are no golds" in printed(execute(notebook, home))


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(("further", "answers"), [([], 900), (["system"], 150)])
def test_notebook_11_takes_a_plain_log_of_one_system_or_several(home, real_data, further, answers):
    rows = labelled(TEST)[["question", "passages", "prediction", *further]]
    rows.to_json(home / "log.jsonl", orient="records", lines=True)
    text = printed(execute(with_settings("11", "DATA, MODEL = 'log.jsonl', None"), home))
    assert f"of {answers} answers to be read" in text and "<Tagger: 25 answers, 0 checked>" in text


@pytest.mark.slow
def test_notebook_4_draws_a_heatmap_of_a_plain_function(home):
    text = printed(execute(with_settings("04", "MODELS = [lambda question, context: context[:20]]"), home))
    assert "<AttentionView: <lambda> on 25 examples>" in text and "<Figure>" in text and "up to 48 times" in text
