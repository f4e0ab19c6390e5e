import { h, percent, reveal } from "../panel/dom.js";
import { formatValue, heatColour, largest, unpack } from "./heat.js";
import { createMatrix } from "./matrix.js";

// A text whose words can be hovered, clicked, and reached with the arrow keys from a single tab stop.
function wordList(tag, { words, gaps }, link) {
  const spans = words.map((word, at) => h("span.qa-word", { tabIndex: at ? -1 : 0, role: "button" }, word));
  const element = h(tag, { dir: "auto" }, gaps[0], spans.map((span, at) => [span, gaps[at + 1]]));
  const wordOf = (event) => spans.indexOf(event.target);
  // Crossing the gap between two words changes nothing, or the text would flicker.
  element.onpointerover = (event) => wordOf(event) < 0 || link.point(wordOf(event), event.target);
  element.onpointerleave = () => link.point(-1);
  element.onclick = (event) => link.pin(wordOf(event));
  element.addEventListener("focusin", (event) => link.point(wordOf(event), event.target));
  element.addEventListener("focusout", () => link.point(-1));
  element.onkeydown = (event) => {
    const forward = getComputedStyle(element).direction === "rtl" ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 10, ArrowUp: -10 }[event.key];
    if (wordOf(event) < 0) return;
    if (step) {
      const next = spans[Math.max(0, Math.min(wordOf(event) + step, spans.length - 1))];
      event.target.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") link.pin(wordOf(event));
    else return;
    event.preventDefault();
  };
  return { element, spans };
}

// One model's half of the view. A focus is {text, offset}: offsets link models whose tokens differ.
export function createSide(side, { map, scale: [, high] }, { point, pin, tip }) {
  const width = side.passage.words.length;
  const values = side.values && unpack(side.values);
  const strips = side.strips.map(([name, packed]) => [name, unpack(packed)]);
  const rowWords = side[side.rows]?.words ?? [map];
  const row = (at) => values.subarray(at * width, (at + 1) * width);
  const column = (at) => rowWords.map((_, row) => values[row * width + at]);
  const strongest = (values) => values.reduce((best, value) => (Math.abs(value) > Math.abs(best) ? value : best));
  const overall = side.passage.words.map((_, at) => (values ? strongest(column(at)) : 0));
  const resting = { passage: overall, question: side.question_values && unpack(side.question_values) };
  const focusOn = (text, at) => (at < 0 ? null : { text, offset: side[text].starts[at] });
  let shades = resting;

  function describe(text, at) {
    const lines = text === "passage" ? strips.map(([name, strip]) => [name, strip[at]]) : [];
    const weights = side.rows === text ? row(at) : side.rows === "question" && column(at);
    if (weights) {
      const best = weights.indexOf(strongest(weights));
      lines.unshift([`most tied to “${(side.rows === text ? side.passage : side.question).words[best]}”`, weights[best]]);
    } else if (values && resting[text] && !side.rows && !lines.some(([name]) => name === map)) lines.unshift([map, resting[text][at]]);
    if (shades[text] && shades !== resting) lines.unshift(["with the marked word", shades[text][at]]);
    return [h("b", {}, side[text].words[at]), ...lines.map(([name, value]) => h("div", {}, `${name} ${formatValue(value)}`))];
  }
  const linkFor = (text) => ({
    point(at, element) {
      point(focusOn(text, at));
      const box = element?.getBoundingClientRect();
      tip(at < 0 ? null : describe(text, at), box?.left, box?.bottom);
    },
    pin: (at) => pin(focusOn(text, at)),
  });
  const texts = { question: wordList("p.qa-question", side.question, linkFor("question")), passage: wordList("p.qa-passage", side.passage, linkFor("passage")) };
  // The two spans may overlap without nesting, so only the prediction is wrapped.
  for (const at of side.gold) texts.passage.spans[at].classList.add("qa-gold");
  if (side.prediction.length) {
    const range = new Range();
    range.setStartBefore(texts.passage.spans[side.prediction[0]]);
    range.setEndAfter(texts.passage.spans[side.prediction.at(-1)]);
    range.surroundContents(h("b.qa-prediction"));
  }

  const matrix = createMatrix({
    columns: side.passage.words, rows: values && !strips.some(([name]) => name === map) ? (side.rows ? rowWords : ["any word"]) : [],
    values, high, strips, gold: side.gold, prediction: side.prediction, weights: overall.map(Math.abs),
    onCell(cell, event) {
      point(cell && (cell.row !== undefined && side.rows ? focusOn(side.rows, cell.row) : focusOn("passage", cell.column)));
      if (!cell) return tip(null);
      matrix.highlight(cell);
      const [name, value] = cell.row === undefined ? [strips[cell.strip][0], strips[cell.strip][1][cell.column]] : [rowWords[cell.row], row(cell.row)[cell.column]];
      tip([h("b", {}, h("bdi", {}, side.passage.words[cell.column]), " × ", h("bdi", {}, name)), h("div", {}, formatValue(value))], event.clientX + 8, event.clientY + 10);
    },
  });

  function show(focus, pinned) {
    const at = focus ? side[focus.text].starts.findLastIndex((start) => start <= focus.offset) : -1;
    shades = resting;
    if (at >= 0 && side.rows === focus.text) shades = { passage: row(at) };
    else if (at >= 0 && side.rows === "question") shades = { question: column(at) };
    else if (side.rows) shades = {};
    for (const [text, { spans }] of Object.entries(texts)) {
      const limit = shades[text] && shades[text] === resting.question ? Math.max(high, largest(shades[text])) : high;
      spans.forEach((span, word) => {
        span.style.backgroundColor = heatColour(shades[text]?.[word] ?? 0, limit, 0.7);
        const isFocus = focus?.text === text && word === at;
        span.classList.toggle("qa-current", isFocus);
        span.ariaPressed = String(isFocus && pinned);
      });
    }
    matrix.highlight(at < 0 ? {} : { [focus.text === "passage" ? "column" : "row"]: focus.text === "passage" || side.rows === "question" ? at : undefined });
  }

  const details = [`F1 ${side.f1.toFixed(2)}`, ...(side.confidence === null ? [] : [`confidence ${percent(side.confidence)}`])];
  const element = h("section.qa-side", {},
    h("div.qa-verdict", {}, h("span.qa-model", {}, side.name), side.answer ? h("b.qa-prediction", { dir: "auto" }, side.answer) : "no answer",
      h("span.qa-muted.qa-small", {}, details.join(" · ")), values ? null : h("span.qa-chip", {}, `has no ${map} map`)),
    texts.question.element, texts.passage.element, matrix.element);
  const toAnswer = () => reveal(texts.passage.element, texts.passage.spans[side.prediction[0] ?? side.gold[0]]);
  // Until the user points at something: the answer's first word, or the question word most tied to it.
  const first = side.prediction[0] ?? 0;
  const ties = side.rows === "question" && column(first);
  const opening = side.rows && focusOn(side.rows, ties ? ties.indexOf(Math.max(...ties)) : first);
  return { element, show, draw: matrix.draw, toAnswer, opening };
}
