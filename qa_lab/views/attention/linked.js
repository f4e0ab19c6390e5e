import { h, percent } from "../panel/dom.js";
import { formatValue, heatColour, highest, largest, unpack } from "./heat.js";
import { createMatrix, keyHandler } from "./matrix.js";
import { createScroller } from "./scrolling.js";
import { wordList } from "./words.js";

// Users' words are isolated, or a right-to-left one would pull the number beside it out of order.
const quoted = (word) => ["“", h("bdi", {}, word), "”"];

// One model's half of the view. A focus is {text, offset}: offsets link models whose tokens differ.
export function createSide(side, { map, scale: [, high] }, { point, pin, tip, scroll, zoomed, onZoom }) {
  const width = side.passage.words.length;
  const values = side.values && unpack(side.values);
  const strips = side.strips.map(([name, packed]) => [name, unpack(packed)]);
  const rowWords = side[side.rows]?.words ?? [map];
  const row = (at) => values.subarray(at * width, (at + 1) * width);
  const column = (at) => rowWords.map((_, row) => values[row * width + at]);
  const overall = side.passage.words.map((_, at) => (values ? highest(column(at)) : 0));
  const resting = { passage: overall, question: side.question_values && unpack(side.question_values) };
  const focusOn = (text, at) => (at < 0 ? null : { text, offset: side[text].starts[at] });
  let shades = resting;

  function describe(text, at) {
    const lines = text === "passage" ? strips.map(([name, strip]) => [name, strip[at]]) : [];
    const weights = side.rows === text ? row(at) : side.rows === "question" && column(at);
    if (weights) {
      const best = weights.indexOf(highest(weights));
      lines.unshift([["most tied to ", ...quoted((side.rows === text ? side.passage : side.question).words[best])], weights[best]]);
    } else if (values && resting[text] && !side.rows && !lines.some(([name]) => name === map)) lines.unshift([map, resting[text][at]]);
    if (shades[text] && shades !== resting) lines.unshift(["with the marked word", shades[text][at]]);
    return [h("b", {}, h("bdi", {}, side[text].words[at])), ...lines.map(([name, value]) => h("div", {}, name, ` ${formatValue(value)}`))];
  }
  const linkFor = (text) => ({
    point(at, element) {
      point(focusOn(text, at));
      const box = element?.getBoundingClientRect();
      tip(at < 0 ? null : describe(text, at), box?.left, box?.bottom);
    },
    pin: (at) => pin(focusOn(text, at)),
  });
  const answerAt = side.prediction[0] ?? side.gold[0] ?? 0;
  const texts = { question: wordList("p.qa-question", side.question, linkFor("question")), passage: wordList("p.qa-passage", side.passage, linkFor("passage"), answerAt) };
  // The two spans may overlap without nesting, so only the prediction is wrapped.
  for (const at of side.gold) texts.passage.spans[at].classList.add("qa-gold");
  if (side.prediction.length) {
    const range = new Range();
    range.setStartBefore(texts.passage.spans[side.prediction[0]]);
    range.setEndAfter(texts.passage.spans[side.prediction.at(-1)]);
    range.surroundContents(h("b.qa-prediction"));
  }

  const scroller = createScroller(texts.passage.element, (place) => scroll(place, scroller));
  function scrollTo(...words) {
    texts.passage.stopAt(words[0]);
    scroll(scroller.around(words.map((word) => texts.passage.spans[word])));
  }
  function goTo(word) {
    scrollTo(word);
    matrix.zoomTo(word);
  }

  const ownRow = values && !strips.some(([name]) => name === map) ? ["any word"] : [];
  const matrix = createMatrix({
    passage: side.passage, rowText: side[side.rows] ?? { words: ownRow, starts: ownRow.map(() => 0) }, rowsAre: side.rows,
    values, high, strips, gold: side.gold, prediction: side.prediction, weights: overall, zoomed, onZoom, onAnswer: () => goTo(answerAt),
    onCell(cell, event) {
      point(cell && (cell.row !== undefined && side.rows ? focusOn(side.rows, cell.row) : focusOn("passage", cell.column)));
      if (!cell) return tip(null);
      matrix.highlight(cell);
      const [name, value] = cell.row === undefined ? [strips[cell.strip][0], strips[cell.strip][1][cell.column]] : [rowWords[cell.row], row(cell.row)[cell.column]];
      tip([h("b", {}, h("bdi", {}, side.passage.words[cell.column]), " × ", h("bdi", {}, name)), h("div", {}, formatValue(value))], event.clientX + 8, event.clientY + 10);
    },
  });

  // -1 if the offset is outside the window that this model read.
  function wordAt({ text, offset }) {
    const { starts, words } = side[text];
    return offset > starts.at(-1) + words.at(-1).length ? -1 : starts.findLastIndex((start) => start <= offset);
  }

  function show(focus, pinned) {
    const at = focus ? wordAt(focus) : -1;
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
  const answer = side.answer && h("button.qa-jump", { type: "button", title: "Go to this answer", onclick: () => goTo(answerAt) }, h("b.qa-prediction", { dir: "auto" }, side.answer));
  const element = h("section.qa-side", { onkeydown: keyHandler(matrix.keys) },
    h("div.qa-verdict", {}, h("bdi.qa-model", {}, side.name), answer || h("span", {}, "no answer"),
      h("span.qa-muted.qa-figure", {}, details.join(" · "))),
    texts.question.element, texts.passage.element,
    // Remarks change with the map, so they go under the text, where they can't move it.
    h("div.qa-chart", {}, matrix.tools, h("div.qa-remarks", {}, side.remarks.map((remark) => h("span.qa-chip", {}, remark))), matrix.canvas));
  // Until the user points at something: the answer's first word, or the question word most tied to it.
  const ties = side.rows === "question" && column(answerAt);
  const opening = side.rows && focusOn(side.rows, ties ? ties.indexOf(highest(ties)) : answerAt);
  return {
    element, show, opening, scroller, draw: matrix.draw, keys: matrix.keys,
    answer: focusOn("passage", answerAt),
    toGold: side.gold.length ? () => goTo(side.gold[0]) : null,
    // Its own answer first, then the gold and the other models' answers, if they fit.
    toAnswers: (others) => scrollTo(answerAt, ...side.gold.slice(0, 1), ...others.map(wordAt).filter((word) => word >= 0)),
  };
}
