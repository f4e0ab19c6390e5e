import { fillSelect, h, interval, keyButton, percent, reveal } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";

const TYPING_PAUSE_MS = 400;

const marked = (pieces) => pieces.map(([text, marks]) => h(["span", ...marks.map((mark) => `qa-${mark}`)].join("."), {}, text));
const passageCount = (count) => `${count} passage${count === 1 ? "" : "s"}`;

function whatItRead({ reads_passage, fetched, passages }) {
  if (fetched === null) return !reads_passage && h("div.qa-muted.qa-small", {}, "It takes only the question, so edits to the passage don't reach it.");
  return h("details.qa-small.qa-fetched", {},
    h("summary.qa-muted", {}, `It fetched ${passageCount(fetched)} itself, so edits to the passage ${reads_passage ? "may not" : "don't"} reach it`),
    h("ol", {}, passages.map(([title, text]) => h("li", { dir: "auto" }, title ? [h("b", {}, title), " "] : null, text))),
    fetched > passages.length && h("div.qa-muted", {}, `${fetched - passages.length} more are not shown.`));
}

function answerRow(answer, retry) {
  const { model, error, prediction, pieces, confidence, kind, verdict, was } = answer;
  const said = error
    ? [h("span.qa-no-answer", {}, `No answer: ${error}`), " ", keyButton("", "Try again", retry)]
    : [prediction ? h("b.qa-prediction", { dir: "auto" }, marked(pieces)) : "no answer", " ", h(`span.qa-chip.qa-kind-${kind}`, {}, kind),
      verdict ? h("span.qa-chip", {}, verdict) : null,
      was !== prediction && h("span.qa-muted.qa-small", {}, " was ", h("s", { dir: "auto" }, was || "no answer")), whatItRead(answer)];
  return h("div.qa-answer", {}, h("bdi.qa-muted", {}, model), h("div.qa-said", {}, said),
    confidence === null ? [h("span"), h("span")] : [interval(confidence), h("span.qa-figure.qa-muted", {}, `${percent(confidence)} sure`)]);
}

function sentenceSpans(sentences, remove) {
  return sentences.map((pieces, at) => {
    const label = `Remove sentence ${at + 1}`;
    const onclick = (event) => event.detail > 1 || remove(at); // the second click of a double click may land on the next sentence's ×
    return h("span.qa-sentence", {}, marked(pieces), h("button", { type: "button", ariaLabel: label, title: label, onclick }, "×"));
  });
}

// The range that was replaced, in code points. Repeated text makes that ambiguous, and the selection settles it:
// the edit starts no later than `from`, and ends no earlier than `to` in the new text.
function difference(before, after, from, to) {
  const [old, now] = [[...before], [...after]];
  let [head, tail] = [0, 0];
  const [mostHead, mostTail] = [[...before.slice(0, from)].length, [...after.slice(to)].length];
  while (tail < Math.min(old.length, mostTail) && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  while (head < Math.min(old.length - tail, now.length - tail, mostHead) && old[head] === now[head]) head++;
  return { start: head, end: old.length - tail, text: now.slice(head, now.length - tail).join("") };
}

// Python's text goes into a box, and the caret stays after the same words, for someone who has only paused in their typing.
function refill(box, text) {
  const [old, caret] = [box.value, box.selectionEnd];
  if (old === text.replace(/\r\n?/g, "\n")) return;
  box.value = text;
  let words = old.slice(Math.max(0, caret - 80), caret);
  while (!box.value.includes(words)) words = words.slice(1);
  const last = box.value.lastIndexOf(words, caret - words.length);
  box.selectionStart = box.selectionEnd = (last < 0 ? box.value.indexOf(words) : last) + words.length;
}

function warning({ problem, lost, lost_appears }, findGolds) {
  if (problem) return [`No system is asked while ${problem}.`];
  if (!lost.length) return [];
  return ["The passage doesn't have the gold ", ...lost.flatMap((text, at) => [at ? ", " : "", h("q", { dir: "auto" }, text)]),
    ". To save the case, change the passage or that gold, or step back. ", lost_appears ? keyButton("", "Use the same words elsewhere", findGolds) : ""];
}

function renderWhatIf({ model, el }) {
  let timer, drawnSentences, drawnPassage, before;
  let typed = {}; // the number of the passage that its box was filled with, every edit since, and how many are sent
  const unsent = new Set(); // the boxes that hold typing which Python hasn't seen, and a reply must not overwrite
  const { root, send, onState } = createPanel(model, el, { name: "qa-what-if", label: "What if" });
  function sendTyping() {
    clearTimeout(timer);
    const others = [...unsent].filter((name) => name !== "context").map((name) => [name, boxes[name].value]);
    if (unsent.size) send("edit", { ...structuredClone(typed), ...Object.fromEntries(others) });
    typed.done = typed.edits.length;
    unsent.clear();
  }
  const typingIn = (name) => () => {
    unsent.add(name);
    status.textContent = "";
    clearTimeout(timer);
    timer = setTimeout(sendTyping, TYPING_PAUSE_MS);
  };
  function act(action, values) {
    sendTyping();
    send(action, values);
  }

  const boxes = {
    question: h("input", { oninput: typingIn("question"), dir: "auto" }),
    context: h("textarea", { oninput: typingIn("context"), dir: "auto", rows: 4, placeholder: "This question has none. You can type one." }),
    gold: h("textarea", { oninput: typingIn("gold"), dir: "auto" }),
  };
  boxes.context.addEventListener("beforeinput", ({ target }) => (before.from = target.selectionStart));
  boxes.context.addEventListener("input", ({ target }) => {
    typed.edits.push({ name: String(Math.random()), ...difference(before.text, target.value, before.from, target.selectionEnd) });
    before = { text: target.value };
  });
  const history = h("select", { ariaLabel: "History", onchange: () => act("go", { position: Number(history.value) }) });
  const [back, forward] = [["Back", -1], ["Forward", 1]].map(([label, by]) => keyButton("", label, () => act("move", { by })));
  const [lost, remark] = [h("div.qa-error.qa-lost"), h("div.qa-muted.qa-small.qa-remark")];
  const [question, passage, answers] = [h("p.qa-question", { dir: "auto" }), h("p.qa-passage", { dir: "auto" }), h("div.qa-answer-list", { role: "status" })];
  const status = h("span.qa-muted.qa-small.qa-status", { role: "status" });
  root.append(
    h("div.qa-sides", {},
      h("div.qa-boxes", {}, h("label", {}, "Question", boxes.question), h("label.qa-grow", {}, "Passage", boxes.context), h("label", {}, "Gold answers, one a line", boxes.gold)),
      h("div", {}, question, passage, remark)),
    // Above the answers, whose height changes: a button must not move between the typing and the click.
    h("div.qa-bar", {}, keyButton("", "Add a distractor", () => act("distract")), back, forward, history, h("span.qa-grow"), status, keyButton("", "Save to the challenge set", () => act("save"))),
    lost, answers,
  );

  const showChange = () => reveal(passage, [...passage.querySelectorAll(".qa-edit")].at(-1) ?? passage.querySelector(".qa-gold"));
  const resized = new ResizeObserver(showChange); // the first state is drawn before there is a layout to scroll
  resized.observe(passage);

  onState((state) => {
    for (const [name, box] of Object.entries(boxes)) if (!unsent.has(name)) refill(box, state[name]);
    if (!unsent.has("context")) [typed, before] = [{ seen: state.passage, edits: [], done: 0 }, { text: boxes.context.value }];
    drawnPassage = state.passage;
    boxes.gold.placeholder = state.had_gold ? "Leave empty if there is no answer" : "None was given. Type one to have the answers scored";
    boxes.gold.rows = Math.min(boxes.gold.value.split("\n").length, 4);
    question.replaceChildren(...marked(state.marked_question));
    // Left alone unless it changed, so that it keeps its scroll, and a × being pressed is still there on release.
    if (drawnSentences !== JSON.stringify(state.sentences)) {
      drawnSentences = JSON.stringify(state.sentences);
      passage.replaceChildren(...sentenceSpans(state.sentences, (sentence) => act("remove", { seen: drawnPassage, sentence })));
      showChange();
    }
    remark.textContent = [
      state.fetched !== null && `This began as the ${passageCount(state.fetched)} retrieved for the question.`,
      state.gold_absent && "The gold is not in this text.",
    ].filter(Boolean).join(" ");
    lost.replaceChildren(...warning(state, () => act("find_golds")));
    lost.hidden = !lost.hasChildNodes();
    answers.replaceChildren(...state.answers.map((answer) => answerRow(answer, () => act("retry"))));
    fillSelect(history, state.history.map((label, step) => [step, `${step + 1}. ${label}`]), state.step);
    [back.disabled, forward.disabled] = [state.step === 0, state.step === state.history.length - 1];
    status.textContent = unsent.size ? "" : state.status;
  });
  return () => resized.disconnect();
}

export default { render: renderWhatIf };
