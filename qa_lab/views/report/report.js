import { fillSelect, h, keyButton } from "../panel/dom.js";
import { createSides } from "../attention/sides.js";

const PAGE_SIZE = 10;
const data = JSON.parse(document.querySelector(".qa-data").textContent);
// Offsets count code points, so passages are cut as arrays of them, not as UTF-16 strings.
const letters = data.passages.map((passage) => Array.from(passage));
const examples = data.examples.map(([id, passage, question, golds, gold, answers, tag]) => ({
  id, passage, question, golds, gold, tag,
  answers: answers.map((answer) => {
    if (!answer) return null;
    const [kind, f1, start, end, text] = answer;
    return { kind, f1, span: [start, end], text: text ?? letters[passage].slice(start, end).join("") };
  }),
}));

function markedPassage({ passage, gold, answers: [{ span }] }) {
  const text = (from, to) => letters[passage].slice(from, to).join("");
  function withGold(from, to) {
    const [start, end] = gold.map((edge) => Math.min(Math.max(edge, from), to));
    return [text(from, start), start < end && h("ins.qa-gold", {}, text(start, end)), text(end, to)];
  }
  const [start, end] = span.map((edge) => Math.max(edge, 0));
  return [withGold(0, start), start < end && h("b.qa-prediction", {}, withGold(start, end)), withGold(end, letters[passage].length)];
}

function attentionFold(state) {
  const fold = h("details", {}, h("summary", {}, `Attention of ${state.sides[0].name}: ${state.map}`));
  fold.addEventListener("toggle", () => fold.append(createSides(state).element), { once: true });
  return fold;
}

function exampleCard(example) {
  const { id, question, golds, answers, tag } = example;
  const answerRows = answers.map((answer, model) => answer && [
    h("dt", {}, data.models[model]),
    h("dd", {}, answer.text ? h(model ? "b" : "b.qa-prediction", { dir: "auto" }, answer.text) : "no answer", " ",
      h(`span.qa-chip.qa-kind-${answer.kind}`, {}, answer.kind), h("span.qa-muted.qa-small", {}, ` F1 ${answer.f1.toFixed(2)}`)),
  ]);
  return h("article.qa-card", {},
    h("bdi.qa-muted.qa-small", {}, id), h("p.qa-question", { dir: "auto" }, question),
    h("dl.qa-answers", {}, h("dt", {}, "Gold"), h("dd", {}, golds.length ? golds.map((gold) => h("ins.qa-gold", { dir: "auto" }, gold)) : "no answer"),
      answerRows, tag && [h("dt", {}, `Tag by ${tag[2]}`), h("dd", {}, h("b", {}, tag[0]), " ", h("bdi", {}, tag[1]))]),
    h("p.qa-passage", { dir: "auto" }, markedPassage(example)),
    Object.hasOwn(data.attention, id) && attentionFold(data.attention[id]));
}

const isRight = (answer) => answer?.kind === "correct";
const distinct = (values) => [...new Set(values)].filter(Boolean).sort();
const filters = [
  ["All questions", () => true],
  ["Losses", ({ answers }) => !isRight(answers[0])],
  ...distinct(examples.map(({ answers }) => answers[0].kind)).map((kind) => [`Kind: ${kind}`, ({ answers }) => answers[0].kind === kind]),
  ...distinct(examples.map(({ tag }) => tag?.[0])).map((category) => [`Tagged: ${category}`, ({ tag }) => tag?.[0] === category]),
  ...data.models.slice(1).flatMap((name, other) => [
    [`Fixed by ${name}`, ({ answers }) => !isRight(answers[0]) && isRight(answers[other + 1])],
    [`Broken by ${name}`, ({ answers }) => isRight(answers[0]) && answers[other + 1] && !isRight(answers[other + 1])],
  ]),
  ...(Object.keys(data.attention).length ? [["With attention", ({ id }) => Object.hasOwn(data.attention, id)]] : []),
];

const filter = h("select", { ariaLabel: "Filter", onchange: refilter });
fillSelect(filter, filters.map(([label], at) => [at, label]), 0);
const search = h("input.qa-grow", { type: "search", ariaLabel: "Search", placeholder: "Search ids, questions, answers and passages", oninput: refilter });
const [count, list, more] = [h("span.qa-muted.qa-matches", { role: "status" }), h("div"), keyButton("", "Show more", showMore)];
document.querySelector(".qa-report-examples").append(h("div.qa-bar", {}, filter, search, count), list, more);

let matching;
function showMore() {
  list.append(...matching.slice(list.children.length, list.children.length + PAGE_SIZE).map(exampleCard));
  more.hidden = list.children.length === matching.length;
}
function refilter() {
  const has = (text) => text?.toLowerCase().includes(search.value.trim().toLowerCase());
  const passageHas = data.passages.map(has);
  matching = examples.filter(filters[filter.value][1]).filter(({ id, passage, question, golds, answers, tag }) =>
    passageHas[passage] || [id, question, tag?.[1], ...golds, ...answers.map((answer) => answer?.text)].some(has));
  count.textContent = `${matching.length.toLocaleString("en")} of ${examples.length.toLocaleString("en")}`;
  list.replaceChildren();
  showMore();
}
refilter();
