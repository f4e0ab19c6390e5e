"""Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi to the installed one."""

import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest
import websocket

import qa_lab as qa
from tests.helpers import Matcher

pytestmark = pytest.mark.slow

USE_THE_REPORT = """(async () => {
  const found = async (selector) => {
    while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 50));
    return document.querySelector(selector);
  };
  (await found(".qa-attention-fold summary")).click();
  const word = (await found(".qa-side .qa-word")).textContent;
  [...document.querySelectorAll("td a")].find((link) => link.textContent === "too_long").click();
  const kinds = [...document.querySelectorAll(".qa-card .qa-chip")].map((chip) => chip.textContent);
  return JSON.stringify({ word, kinds, count: document.querySelector(".qa-matches").textContent });
})()"""


@pytest.fixture
def firefox(tmp_path):
    """Yields a function that sends a command and returns its result."""
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("Firefox is not on PATH")
    (tmp_path / "user.js").write_text('user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);')
    command = [program, "--headless", "--no-remote", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with closing(websocket.create_connection(f"{address}/session", 90, suppress_origin=True)) as socket:

                def send(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    reply = json.loads(socket.recv())
                    assert reply["type"] == "success", reply
                    return reply["result"]

                send("session.new", capabilities={})
                yield send
        finally:
            process.terminate()


def test_the_report_works_in_firefox(firefox, results):
    context = firefox("browsingContext.create", type="tab")["context"]
    firefox(
        "browsingContext.navigate", context=context, url=qa.report(results, model=Matcher()).as_uri(), wait="complete"
    )
    reply = firefox("script.evaluate", expression=USE_THE_REPORT, target={"context": context}, awaitPromise=True)
    seen = json.loads(reply["result"]["value"])
    assert seen["word"] and seen["kinds"] == ["too_long"] * 10
    assert seen["count"] == f"{results['kind'].eq('too_long').sum()} questions"
