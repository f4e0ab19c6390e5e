import { h, percent } from "../panel/dom.js";
import { UNMEASURED, formatValue, heatColour, highest, largest, unpack } from "./heat.js";
import { UNREAD, createMatrix, keyHandler } from "./matrix.js";

// A text whose words can be hovered, clicked, and reached with the arrow keys from a single tab stop, at first on word `stop`.
function wordList(tag, { words, gaps }, link, stop = 0) {
  const spans = words.map((word, at) => h("span.qa-word", { tabIndex: at === stop ? 0 : -1, role: "button" }, word));
  const element = h(tag, { dir: "auto" }, gaps[0]);
  spans.forEach((span, at) => element.append(span, gaps[at + 1]));
  const wordOf = (event) => spans.indexOf(event.target);
  // Crossing the gap between two words changes nothing, or the text would flicker.
  element.onpointerover = (event) => wordOf(event) < 0 || link.point(wordOf(event), event.target);
  element.onpointerleave = () => link.point(-1);
  element.onclick = (event) => link.pin(wordOf(event));
  function stopAt(word) {
    spans[stop].tabIndex = -1;
    spans[(stop = word)].tabIndex = 0;
  }
  element.addEventListener("focusin", (event) => {
    if (wordOf(event) < 0) return;
    stopAt(wordOf(event));
    link.point(wordOf(event), event.target);
  });
  element.addEventListener("focusout", () => link.point(-1));
  element.onkeydown = (event) => {
    const forward = getComputedStyle(element).direction === "rtl" ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 10, ArrowUp: -10 }[event.key];
    if (wordOf(event) < 0) return;
    if (step) spans[Math.max(0, Math.min(wordOf(event) + step, spans.length - 1))].focus();
    else if (event.key === "Enter" || event.key === " ") link.pin(wordOf(event));
    else return;
    event.preventDefault();
  };
  return { element, spans, stopAt };
}

// Scrolling by position in the text, which two models share even when their tokens and line breaks differ.
// A place is {offset, below}: a character, and how far it lies below the top of the box.
function createScroller(box, onScroll) {
  const text = box.textContent.trimEnd();
  const nodes = [];
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  for (let start = 0; walker.nextNode(); start += walker.currentNode.length) nodes.push([start, walker.currentNode]);

  function below(offset) {
    const visible = offset + text.slice(offset).search(/\S/); // a line break has no box to measure
    const [start, node] = nodes.findLast(([start]) => start <= visible);
    const range = new Range();
    range.setStart(node, visible - start);
    range.setEnd(node, visible - start + 1);
    return range.getBoundingClientRect().top - box.getBoundingClientRect().top;
  }

  // The anchor slides down the box as it scrolls, so that both ends of the text line up too.
  function place() {
    const anchor = (box.clientHeight * box.scrollTop) / (box.scrollHeight - box.clientHeight || 1);
    let [low, high] = [0, text.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (below(middle) < anchor) low = middle + 1;
      else high = middle;
    }
    return { offset: low, below: below(low) };
  }

  let followedTo = 0; // following the other box fires a scroll event too, which must not be sent back
  box.addEventListener("scroll", () => {
    if (box.scrollTop === followedTo || !box.clientHeight) return;
    followedTo = null;
    onScroll(place());
  });

  function follow(place) {
    box.scrollTop += below(place.offset) - place.below;
    followedTo = box.scrollTop;
  }

  // The place that centres the first word, together with as many of the others as fit beside it.
  function around(words) {
    const tops = words.map((word) => word.offsetTop);
    let [high, low] = [tops[0], tops[0]];
    for (const top of tops) {
      if (Math.max(low, top) - Math.min(high, top) < box.clientHeight - 2 * words[0].offsetHeight) [high, low] = [Math.min(high, top), Math.max(low, top)];
    }
    const [offset] = nodes.find(([, node]) => words[0].compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) ?? [0];
    return { offset, below: tops[0] - (high + low + words[0].offsetHeight - box.clientHeight) / 2 };
  }
  return { follow, around };
}

// Users' words are isolated, or a right-to-left one would pull the number beside it out of order.
const quoted = (word) => ["“", h("bdi", {}, word), "”"];

// The values come for the tokens that were read. The rest get zeros, and are marked.
function widened(packed, [first, stop], width) {
  const [values, read] = [unpack(packed), stop - first];
  const whole = new Float32Array((values.length / read) * width);
  for (let row = 0; row * read < values.length; row++) whole.set(values.subarray(row * read, (row + 1) * read), row * width + first);
  return whole;
}

// One system's half of the view. A focus is {text, offset}: offsets link systems whose tokens differ.
// A focus in a written answer also has that answer, as `of`, since the other system's may differ.
export function createSide(side, legend, { point, pin, tip, scroll, zoomed, onZoom }) {
  const { map, scale: [, high], read: [firstRead, afterRead] } = side;
  const width = side.passage.words.length;
  const values = side.values && widened(side.values, side.read, width);
  const strips = side.strips.map(([name, packed]) => [name, widened(packed, side.read, width)]);
  const wasRead = (at) => firstRead <= at && at < afterRead;
  const isSelf = side.rows === "passage"; // then the rows are only the tokens that were read
  const rowText = isSelf ? { words: side.passage.words.slice(...side.read), starts: side.passage.starts.slice(...side.read) } : side[side.rows];
  const rowWords = rowText?.words ?? [map];
  const rowOf = (at) => (isSelf ? at - firstRead : at);
  const row = (at) => values.subarray(at * width, (at + 1) * width);
  const column = (at) => rowWords.map((_, row) => values[row * width + at]);
  const overall = side.passage.words.map((_, at) => (values ? highest(column(at)) : 0));
  const resting = { passage: overall, question: side.question_values && unpack(side.question_values) };
  const focusOn = (text, at) => (at < 0 ? null : { text, offset: side[text].starts[at], of: text === "written" ? side.answer : undefined });
  let shades = resting;

  function describe(text, at) {
    const heading = h("b", {}, h("bdi", {}, side[text].words[at]));
    if (text === "passage" && !wasRead(at)) return [heading, h("div", {}, UNREAD)];
    const lines = text === "passage" ? strips.map(([name, strip]) => [name, strip[at]]) : [];
    const weights = side.rows === text ? row(rowOf(at)) : side.rows && text === "passage" && column(at);
    if (weights) {
      const best = weights.indexOf(highest(weights));
      lines.unshift(weights[best] ? [["most tied to ", ...quoted((side.rows === text ? side.passage.words : rowWords)[best])], weights[best]] : ["tied to nothing", 0]);
    } else if (values && resting[text] && !side.rows && !lines.some(([name]) => name === map)) lines.unshift([map, resting[text][at]]);
    if (shades[text] && shades !== resting) lines.unshift(["with the marked word", shades[text][at]]);
    return [heading, ...lines.map(([name, value]) => h("div", {}, name, ` ${formatValue(value)}`))];
  }
  const linkFor = (text) => ({
    point(at, element) {
      point(focusOn(text, at));
      const box = element?.getBoundingClientRect();
      tip(at < 0 ? null : describe(text, at), box?.left, box?.bottom);
    },
    pin: (at) => pin(focusOn(text, at)),
  });
  // An answer that has no place in the passage is taken to be where the map is densest.
  const density = overall.map((value, at) => (value > 0 ? value * overall.slice(at, at + 10).reduce((sum, next) => sum + (next || 0)) : 0));
  const answerAt = side.prediction[0] ?? (highest(density) > 0 ? density.indexOf(highest(density)) : (side.gold[0] ?? 0));
  const texts = { question: wordList("p.qa-question", side.question, linkFor("question")), passage: wordList("p.qa-passage", side.passage, linkFor("passage"), answerAt) };
  if (side.written) texts.written = wordList("span.qa-written-words", side.written, linkFor("written"));
  texts.passage.spans.forEach((span, at) => span.classList.toggle("qa-unread", !wasRead(at)));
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

  const ownRow = values && !strips.some(([name]) => name === map) ? [map === "reliance" ? map : "any word"] : [];
  const matrix = createMatrix({
    passage: side.passage, rowText: rowText ?? { words: ownRow, starts: ownRow.map(() => 0) }, rowsAre: side.rows, read: side.read, origin: side.origin,
    values, high, strips, gold: side.gold, prediction: side.prediction, weights: overall, zoomed, onZoom, onAnswer: () => goTo(answerAt),
    onCell(cell, event) {
      point(cell && (cell.row !== undefined && side.rows ? focusOn(side.rows, cell.row - rowOf(0)) : focusOn("passage", cell.column)));
      if (!cell) return tip(null);
      matrix.highlight(cell);
      const [name, value] = cell.row === undefined ? [strips[cell.strip][0], strips[cell.strip][1][cell.column]] : [rowWords[cell.row], row(cell.row)[cell.column]];
      tip([h("b", {}, h("bdi", {}, side.passage.words[cell.column]), " × ", h("bdi", {}, name)), h("div", {}, wasRead(cell.column) ? formatValue(value) : UNREAD)], event.clientX + 8, event.clientY + 10);
    },
  });

  function wordAt({ text, offset, of }) {
    if (text === "written" && !(side.written && of === side.answer)) return -1;
    const { starts, words } = side[text];
    return offset > starts.at(-1) + words.at(-1).length ? -1 : starts.findLastIndex((start) => start <= offset);
  }

  function show(focus, pinned) {
    const at = focus ? wordAt(focus) : -1;
    const isKnown = at >= 0 && (focus.text !== "passage" || wasRead(at));
    const [isRow, isColumn] = [isKnown && focus.text === side.rows, isKnown && focus.text === "passage" && !isSelf];
    shades = resting;
    if (isRow) shades = { passage: row(rowOf(at)) };
    else if (isColumn && side.rows) shades = { [side.rows]: column(at) };
    else if (side.rows && !side.written) shades = {};
    for (const [text, { spans }] of Object.entries(texts)) {
      const limit = shades[text] && shades[text] === resting.question ? Math.max(high, largest(shades[text])) : high;
      spans.forEach((span, word) => {
        span.style.backgroundColor = heatColour(shades[text]?.[word] ?? 0, limit, 0.7);
        const isFocus = focus?.text === text && word === at;
        span.classList.toggle("qa-current", isFocus);
        span.ariaPressed = String(isFocus && pinned);
      });
    }
    matrix.highlight(isRow ? { row: rowOf(at) } : isColumn ? { column: at } : {});
  }

  const details = [side.f1 !== null && `F1 ${side.f1.toFixed(2)}`, side.confidence !== null && `confidence ${percent(side.confidence)}`].filter(Boolean);
  const answer = texts.written?.element ?? (side.answer && h("button.qa-jump", { type: "button", title: "Go to this answer", onclick: () => goTo(answerAt) }, h("b.qa-prediction", { dir: "auto" }, side.answer)));
  const grey = afterRead - firstRead < width ? UNREAD : [values, resting.question].some((each) => each?.some(Number.isNaN)) && UNMEASURED;
  const remarks = grey ? [...side.remarks, `grey: ${grey}`] : side.remarks;
  const element = h("section.qa-side", { onkeydown: keyHandler(matrix.keys) },
    h("div.qa-verdict", {}, h("bdi.qa-model", {}, side.name), answer || h("span", {}, "no answer"),
      h("span.qa-muted.qa-figure", {}, details.join(" · "))),
    texts.question.element, texts.passage.element,
    // Remarks change with the map, so they go under the text, where they can't move it.
    h("div.qa-chart", {}, matrix.tools, h(`div.qa-remarks${map === "reliance" ? ".qa-cautions" : ""}`, {}, legend, remarks.map((remark) => h("span.qa-chip", {}, remark))), matrix.canvas));
  // Until the user points at something: the answer's first word, or the question word most tied to it.
  const ties = side.rows === "question" && column(answerAt);
  const opening = side.rows && !side.written && focusOn(side.rows, ties ? ties.indexOf(highest(ties)) : answerAt);
  return {
    element, show, opening, scroller, draw: matrix.draw, keys: matrix.keys,
    answer: focusOn("passage", answerAt),
    toGold: side.gold.length ? () => goTo(side.gold[0]) : null,
    // Its own answer first, then the gold and the other models' answers, if they fit.
    toAnswers: (others) => scrollTo(answerAt, ...side.gold.slice(0, 1), ...others.map(wordAt).filter((word) => word >= 0)),
  };
}
