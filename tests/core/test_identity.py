"""`save=` refuses a function whose code or settings changed, and silently resumes one that only ran."""

import os

import pytest

import qa_lab as qa
from qa_lab.core.identity import identity_of
from tests.helpers import python, question

DATA = [question("A fox.", "fox", id="1"), question("A dog.", "dog", id="2", question="What?")]
# Each defines `f`, and has a VALUE that bears on its answers.
SETTINGS = {
    "constant": "def f(q): return VALUE",
    "nested code": "def f(q): return [VALUE for _ in q]",
    "default": "def f(q, say=VALUE): return say",
    "keyword default": "def f(q, *, say=VALUE): return say",
    "global": "PROMPT = VALUE\ndef f(q): return PROMPT.format(q)",
    "nested global": "PROMPT = VALUE\ndef f(q): return [PROMPT for _ in q]",
    "dict": "CONFIG = {'model': [VALUE]}\ndef f(q): return CONFIG['model'][0]",
    "set": "def f(q): return q in {VALUE, 'x', 'y', 'z'}",
    "template": "from string import Template\nT = Template(VALUE)\ndef f(q): return T.substitute()",
    "namespace": "from argparse import Namespace\nargs = Namespace(say=VALUE)\ndef f(q): return args.say",
    "closure": "def make(say): return lambda q: say\nf = make(VALUE)",
    "partial": "from functools import partial\nf = partial(lambda say, q: say, VALUE)",
    "recursive helper": "def helper(n): return helper(n - 1) if n else VALUE\ndef f(q): return helper(2)",
    "cached helper": "from functools import cache\n@cache\ndef helper(): return VALUE\ndef f(q): return helper()",
    "library's decorator": "from functools import singledispatch\n@singledispatch\ndef f(q): return VALUE",
    "steps": "STEPS = [lambda q: VALUE]\ndef f(q): return STEPS[0](q)",
    "object": "class F:\n def __init__(self, say): self.say = say\n def __call__(self, q): return self.say\nf = F(VALUE)",
    "method": "class F:\n def a(self, q): return self.b\n @property\n def b(self): return VALUE\nf = F().a",
    "dataclass": "from dataclasses import *\n@dataclass(slots=True)\nclass C: say: str\nc = C(VALUE)\ndef f(q): return asdict(c)",
    "model": "import qa_lab as qa\nserved = qa.load_model('openai:' + VALUE)\ndef f(q): return served.name",
}
# Each changes something of its own whenever it is called.
STATE = {
    "counter": "n = 0\ndef f(q):\n global n\n n += 1",
    "nonlocal": "def make():\n n = 0\n def f(q):\n  nonlocal n\n  n += 1\n return f\nf = make()",
    "log": "asked = []\ndef f(q): asked.append(q)",
    "cache": "cache = {}\ndef f(q): cache[q] = len(cache)",
    "tally": "calls = {'n': 0}\ndef f(q): calls['n'] += 1",
    "default cache": "def f(q, cache={}): cache.setdefault(q, 1)",
    "partial cache": "from functools import partial\nf = partial(lambda log, q, more: log.append(more.add(q)), [], more=set())",
    "helper's log": "log = []\ndef note(q): log.append(q)\ndef f(q): return len(log), note(q)",
    "lazy client": "client = None\ndef f(q):\n global client\n client = client or object()",
    "library client": "from io import StringIO\nclient = StringIO()\ndef f(q): client.write(q)",
    "object": "import time\nclass F:\n def __init__(self): self.n, self.seen, self.born = 0, {}, time.time_ns()\n def __call__(self, q): self.n += 1; self.seen[q] = 1\nf = F()",
}


def defined(source, value="'a'"):
    names = {"__name__": "__main__"}
    exec(source.replace("VALUE", value), names)
    return names["f"]


@pytest.mark.parametrize("source", SETTINGS.values(), ids=SETTINGS)
def test_a_setting_counts_and_running_the_cell_again_does_not(source):
    first, moved, changed = defined(source), defined(f"# a comment\n\n{source}"), defined(source, "'b'")
    assert None is not identity_of(first) == identity_of(moved) != identity_of(changed)


@pytest.mark.parametrize("source", STATE.values(), ids=STATE)
def test_what_a_function_changes_itself_does_not_count(source):
    function = defined(source)
    before = identity_of(function)
    function("Who?")
    assert None is not before == identity_of(function) == identity_of(defined(source))


def test_another_process_finds_the_same_identity():
    sources = [source.replace("VALUE", "'a'") for name, source in (SETTINGS | STATE).items() if name != "model"]
    code = f"""
from qa_lab.core.identity import identity_of
for source in {sources!r}:
    exec(source, names := {{"__name__": "__main__"}})
    print(identity_of(names["f"]))
"""
    printed = python(code, env=os.environ | {"PYTHONHASHSEED": "1"}).stdout.split()
    assert printed == [identity_of(defined(source)) for source in sources]


def test_a_librarys_function_has_no_identity_and_nor_has_an_endless_list():
    assert identity_of(os.path.join) is None
    assert identity_of(defined("loop = []\nloop.append(loop)\ndef f(q): return loop")) is None


def test_a_changed_system_is_refused_until_it_claims_the_old_identity(capsys):
    source = "def f(question, context): return VALUE"
    qa.evaluate(DATA[:1], defined(source, "'fox'"), save="a.jsonl")
    assert qa.evaluate(DATA, defined(source, "'fox'"), save="a.jsonl")["em"].tolist() == [1, 0]
    assert "a.jsonl" not in capsys.readouterr().err
    edited = defined(source, "'dog'")
    with pytest.raises(qa.InputError, match="other code") as refusal:
        qa.evaluate(DATA, edited, save="a.jsonl")
    edited.identity = str(refusal.value).split("'")[-2]
    assert qa.evaluate(DATA, edited, save="a.jsonl")["prediction"].tolist() == ["fox", "fox"]


def test_a_changed_judge_is_refused():
    results, source = qa.evaluate(DATA, {"1": "a cat", "2": "a cat"}), "def f(question, golds, answer): return VALUE"
    qa.judge(results, using=defined(source, "False"), save="v.jsonl")
    with pytest.raises(qa.InputError, match="other code"):
        qa.judge(results, using=defined(source, "True"), save="v.jsonl")


def test_a_file_of_failures_alone_takes_the_mended_function():
    source = "def f(question, context): return VALUE"
    qa.evaluate(DATA, defined(source, "1 / 0"), save="a.jsonl", keep_going=True)
    for _ in range(2):
        assert qa.evaluate(DATA, defined(source, "'fox'"), save="a.jsonl")["em"].tolist() == [1, 0]
