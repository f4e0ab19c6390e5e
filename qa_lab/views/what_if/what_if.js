import { fillSelect, h, interval, keyButton, percent, reveal } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";

const TYPING_PAUSE_MS = 400;

const marked = (pieces) => pieces.map(([text, marks]) => h(["span", ...marks.map((mark) => `qa-${mark}`)].join("."), {}, text));

function answerRow({ model, prediction, confidence, kind, was }) {
  return h("div.qa-answer", {},
    h("bdi.qa-muted", {}, model),
    h("span", {}, prediction ? h("b.qa-prediction", { dir: "auto" }, prediction) : "no answer", " ", h(`span.qa-chip.qa-kind-${kind}`, {}, kind),
      was !== prediction && h("span.qa-muted.qa-small", {}, " was ", h("s", { dir: "auto" }, was || "no answer"))),
    confidence === null ? [h("span"), h("span")] : [interval(confidence), h("span.qa-figure.qa-muted", {}, `${percent(confidence)} sure`)]);
}

function renderWhatIf({ model, el }) {
  let state, timer;
  let unsent = false; // the boxes hold typing that Python hasn't seen, which a reply must not overwrite
  const { root, send, onState } = createPanel(model, el, { name: "qa-what-if", label: "What if" });
  function sendEdit() {
    if (send("edit", { context: boxes.context.value, question: boxes.question.value, gold: boxes.gold.value })) unsent = false;
    else timer = setTimeout(sendEdit, 50);
  }
  function oninput() {
    unsent = true;
    clearTimeout(timer);
    timer = setTimeout(sendEdit, TYPING_PAUSE_MS);
  }
  // A click straight after typing waits for the typing to arrive first.
  const act = (action, values) => (unsent || !send(action, values)) && setTimeout(act, 50, action, values);

  const boxes = {
    question: h("input", { oninput, dir: "auto" }),
    context: h("textarea", { oninput, dir: "auto", rows: 7 }),
    gold: h("input", { oninput, dir: "auto", placeholder: "Leave empty if the passage has no answer" }),
  };
  const history = h("select", { ariaLabel: "History", onchange: () => act("go", { step: Number(history.value) }) });
  const [back, forward] = [["Back", -1], ["Forward", 1]].map(([label, step]) => keyButton("", label, () => act("go", { step: state.step + step })));
  const lost = h("div.qa-error.qa-lost", {}, "The gold answer is no longer in the passage. Step back, or type the new one.");
  const [question, passage, answers] = [h("p.qa-question", { dir: "auto" }), h("p.qa-passage", { dir: "auto" }), h("div.qa-answer-list", { role: "status" })];
  const status = h("span.qa-muted.qa-small.qa-status", { role: "status" });
  root.append(
    h("div.qa-sides", {},
      h("div.qa-boxes", {}, h("label", {}, "Question", boxes.question), h("label.qa-grow", {}, "Passage", boxes.context), h("label", {}, "Gold answer", boxes.gold)),
      h("div", {}, question, passage)),
    lost, answers,
    h("div.qa-bar", {}, keyButton("", "Add a distractor", () => act("distract")), back, forward, history, h("span.qa-grow"), status, keyButton("", "Save to the challenge set", () => act("save"))),
  );

  onState((latest) => {
    state = latest;
    for (const [name, box] of Object.entries(boxes)) {
      if (!unsent && !state.error && box.value.trim() !== state[name].trim()) box.value = state[name];
    }
    question.replaceChildren(...marked(state.marked_question));
    passage.replaceChildren(...state.sentences.map((pieces, sentence) => {
      const label = `Remove sentence ${sentence + 1}`;
      return h("span.qa-sentence", {}, marked(pieces), h("button", { type: "button", ariaLabel: label, title: label, onclick: () => act("remove", { sentence }) }, "×"));
    }));
    reveal(passage, [...passage.querySelectorAll(".qa-edit")].at(-1) ?? passage.querySelector(".qa-gold"));
    lost.hidden = !state.gold_lost;
    answers.replaceChildren(...state.answers.map(answerRow));
    fillSelect(history, state.history.map((label, step) => [step, `${step + 1}. ${label}`]), state.step);
    [back.disabled, forward.disabled] = [state.step === 0, state.step === state.history.length - 1];
    status.textContent = state.status;
  });
}

export default { render: renderWhatIf };
