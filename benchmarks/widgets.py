"""Time in the browser from a key or click to the painted result, with all of SQuAD dev loaded."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.common import heading, real_data
from tests.browser.lab import Notebook, open_browser, serve

SETUP = """
import qa_lab as qa
results = qa.evaluate({data!r}, {predictions!r})
rows = results.sample(frac=1, random_state=0)
models = [qa.load_model(name) for name in ("s-bidaf", "baseline")]
texts, asked = results["context"].unique().tolist(), rows.head(100)
retrieved = qa.evaluate(asked[["id", "context", "question", "answers"]], [
    {{"id": row.id, "prediction": row.prediction, "passages": [*texts[:49], row.context, *texts[-50:]]}}
    for row in asked.itertuples()
])
"""
# The widget is busy from the request until it has drawn the reply; the frame after that shows it.
WATCH = """root => {
  root.timing = new Promise(resolve => {
    let began;
    const start = event => began = event.timeStamp;
    for (const type of ["keydown", "click"]) root.addEventListener(type, start, {capture: true, once: true});
    new MutationObserver((_, observer) => {
      if (root.ariaBusy === "true") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
    }).observe(root, {attributeFilter: ["aria-busy"]});
  });
}"""


def measure(name, widget, act, repeats=30):
    widget.focus()
    times = []
    for _ in range(repeats):
        widget.evaluate(WATCH)
        act()
        times.append(widget.evaluate("root => root.timing"))
    print(f"{name:36} median {statistics.median(times):4.0f} ms, slowest of {repeats} {max(times):4.0f} ms")


def main():
    heading("Widgets, in Chromium")
    setup = SETUP.format(
        data=str(real_data() / "squad/dev-v1.1.json.gz"),
        predictions=str(real_data() / "predictions/v1.1-match-lstm.json"),
    )
    views = [
        "qa.Tagger(rows, qa.TagStore())",
        "qa.Tagger(retrieved, 'retrieved.db')",
        "qa.AttentionView(models[0], rows)",
        "qa.AttentionView(models, rows)",
        "qa.WhatIf(qa.load_model('reader'))",
    ]
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser, serve(Path(folder)) as server:
        notebook = Notebook.with_cells(browser, server, Path(folder), [setup, *views])
        find, press = notebook.page.locator, notebook.page.keyboard.press
        measure("tag, to the next loss", find(".qa-tagger").nth(0), lambda: press("1"))
        measure("tag, with 100 passages a question", find(".qa-tagger").nth(1), lambda: press("1"))
        measure("attention, next example", find(".qa-attention").nth(0), lambda: press("n"))
        measure("attention, next example, two models", find(".qa-attention").nth(1), lambda: press("n"))
        measure("what-if, an edit to a new length", find(".qa-what-if"), find("text=Add a distractor").click, 10)
        notebook.close()


if __name__ == "__main__":
    main()
