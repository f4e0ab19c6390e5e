import { h } from "../panel/dom.js";
import { heat, highest, largest } from "./heat.js";

const [LEFT, BOTTOM, RIGHT, STRIP, MOST_ROWS] = [92, 74, 6, 14, 40];
const [FEWEST_TOKENS, LABEL_GAP] = [8, 13];
export const UNREAD = "not read in this window";

// The part of an axis that is in view, measured in tokens.
class Axis {
  // `starts` are the tokens' offsets in their text.
  constructor({ words, starts }) {
    Object.assign(this, { count: words.length, first: 0, span: words.length, edges: [] });
    // Pieces of one character share an offset, so edges are nudged apart.
    for (const edge of [...starts, starts.at(-1) + words.at(-1)?.length]) this.edges.push(Math.max(edge, (this.edges.at(-1) ?? -1) + 0.001));
  }
  // The view as offsets in the text, which mean the same to a model with other tokens. Null is the whole axis.
  get stretch() {
    const offset = (token, whole = Math.min(Math.floor(token), this.count - 1)) => this.edges[whole] + (token - whole) * (this.edges[whole + 1] - this.edges[whole]);
    return this.span < this.count ? [offset(this.first), offset(this.first + this.span)] : null;
  }
  set stretch(offsets) {
    const [first, last] = offsets?.map((offset) => this.tokenAt(offset)) ?? [0, this.count];
    this.show(first, last - first);
  }
  tokenAt(offset) {
    const next = this.edges.findIndex((edge) => edge > offset);
    if (next <= 0) return next ? this.count : 0;
    return next - (this.edges[next] - offset) / (this.edges[next] - this.edges[next - 1]);
  }
  show(first, span = this.span) {
    this.span = Math.min(this.count, Math.max(FEWEST_TOKENS, span));
    this.first = Math.max(0, Math.min(first, this.count - this.span));
  }
  zoom(factor, anchor) {
    const span = Math.max(FEWEST_TOKENS, this.span / factor);
    this.show(this.first + (this.span - span) * anchor, span);
  }
  // Near enough to the token for every label to fit in `length` pixels.
  centre(token, length) {
    const span = Math.floor(length / (LABEL_GAP + 2));
    this.show(token - span / 2, span);
  }
  at = (share) => Math.min(this.count - 1, Math.floor(this.first + share * this.span));
  place = (token, length) => ((token - this.first) / this.span) * length;
  // Labels never overlap or shrink: when not all fit, the most important tokens get them.
  labelled(length, importance) {
    const tokens = [];
    for (let token = Math.round(this.first); token < Math.round(this.first + this.span); token++) tokens.push(token);
    const gap = (LABEL_GAP * this.span) / length;
    const kept = [];
    for (const token of tokens.sort((a, b) => importance(b) - importance(a))) {
      if (kept.every((other) => Math.abs(other - token) >= gap)) kept.push(token);
    }
    return kept;
  }
}

// One pixel for every `stride` columns, which shows their highest value, so that no peak is lost when zoomed out.
function bitmap(values, columns, high, stride) {
  const image = new ImageData(Math.ceil(columns / stride), values.length / columns);
  for (let pixel = 0; pixel < image.width * image.height; pixel++) {
    const [row, first] = [Math.floor(pixel / image.width), (pixel % image.width) * stride];
    const [red, green, blue, opacity] = heat(highest(values.subarray(row * columns + first, row * columns + Math.min(first + stride, columns))), high);
    image.data.set([red, green, blue, 255 * opacity], 4 * pixel);
  }
  const canvas = h("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

export const keyHandler = (keys) => (event) => {
  const act = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
};

// The passage runs across, and `rowText` down. `onCell` hears of the cell under the pointer.
// `zoomed` is shared between models and maps, and holds the stretch of text on each axis; `onZoom` hears of a change to it.
export function createMatrix({ passage, rowText, rowsAre, read, origin, values, high, strips, gold, prediction, weights, zoomed, onZoom, onCell, onAnswer }) {
  const canvas = h("canvas.qa-matrix", { tabIndex: 0, role: "img", ariaLabel: `Heatmap${origin ? `, with attention from the ${origin}` : ""}. Plus and minus zoom, arrows pan, zero fits.` });
  const [columns, rows] = [passage.words, rowText.words];
  const [x, y] = [new Axis(passage), new Axis(rowText)];
  const tall = rows.length > MOST_ROWS; // only then do the rows zoom
  const top = strips.length * STRIP + 14;
  const height = tall ? Math.min(340, Math.round(innerHeight / 3)) : rows.length * (rows.length > 20 || innerHeight < 760 ? 14 : 17);
  canvas.style.height = `${top + height + BOTTOM}px`;
  const bitmaps = {};
  const bitmapsAt = (stride) => (bitmaps[stride] ??= {
    image: rows.length > 0 && bitmap(values, x.count, high, stride),
    stripImages: strips.map(([, strip]) => bitmap(strip, x.count, largest(strip) || 1, stride)),
  });
  const marked = new Set([...gold, ...prediction]);
  const width = () => canvas.clientWidth - LEFT - RIGHT;
  const range = h("span.qa-muted.qa-small.qa-grow.qa-range");
  let current = {};

  function draw() {
    x.stretch = zoomed.columns;
    if (tall) y.stretch = zoomed[rowsAre] ?? (rowsAre === "passage" ? zoomed.columns : null);
    if (width() <= 0) return;
    const style = getComputedStyle(canvas);
    Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { imageSmoothingEnabled: false, textAlign: "right", textBaseline: "middle", strokeStyle: style.color });
    const cell = width() / x.span;
    const stride = Math.ceil(1.5 / cell);
    const { image, stripImages } = bitmapsAt(stride);
    const fullWidth = cell * stride * Math.ceil(x.count / stride);
    const across = (token) => LEFT + x.place(token, width());
    const down = (token) => top + y.place(token, height);
    function label(text, left, middle, { angle = 0, bold = false, align = "right", most = 13 } = {}) {
      pen.save();
      pen.translate(left, middle);
      pen.rotate(angle);
      Object.assign(pen, { textAlign: align, fillStyle: style.color, font: `${bold ? 700 : 400} 11px ${style.fontFamily}` });
      const letters = [...text];
      pen.fillText(letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text, 0, 0);
      pen.restore();
    }

    pen.save();
    pen.beginPath();
    pen.rect(LEFT, 0, width(), top + height + 8);
    pen.clip();
    pen.fillStyle = "#8881";
    pen.fillRect(LEFT, top, width(), height);
    stripImages.forEach((strip, at) => {
      pen.fillRect(LEFT, at * STRIP, width(), STRIP - 2);
      pen.drawImage(strip, across(0), at * STRIP, fullWidth, STRIP - 2);
    });
    if (image) pen.drawImage(image, 0, y.first, image.width, y.span, across(0), top, fullWidth, height);
    for (const [left, right] of [[0, read[0]], [read[1], x.count]].map((ends) => ends.map((end) => Math.max(LEFT, Math.min(across(end), LEFT + width()))))) {
      pen.fillStyle = "#8886";
      pen.fillRect(left, 0, right - left, top + height);
      if (right - left > 125) label(UNREAD, (left + right) / 2, (top + height) / 2, { align: "center", most: Infinity });
    }
    pen.fillStyle = style.getPropertyValue("--qa-gold");
    if (gold.length) pen.fillRect(across(gold[0]), top - 6, cell * gold.length, 3);
    pen.globalAlpha = 0.55;
    if (current.column !== undefined) pen.strokeRect(across(current.column), 0.5, cell, top + height - 1);
    if (current.row !== undefined && image) pen.strokeRect(LEFT + 0.5, down(current.row), width() - 1, height / y.span);
    Object.assign(pen, { strokeStyle: style.getPropertyValue("--qa-prediction"), lineWidth: 1.5, globalAlpha: 1 });
    if (prediction.length) pen.strokeRect(across(prediction[0]), top - 13, cell * prediction.length, 5);
    pen.restore();

    strips.forEach(([name], at) => label(name, LEFT - 6, at * STRIP + STRIP / 2 - 1, { bold: true }));
    if (origin) (origin === "rows" ? ["from ↑", "to →"] : ["to ↑", "from →"]).forEach((text, at) => label(text, 0, top + height + 16 + 15 * at, { align: "left", bold: true }));
    const importance = (token) => (token === current.column ? Infinity : (weights[token] || 0) / high + (marked.has(token) ? 3 : 0));
    for (const token of x.labelled(width(), importance)) {
      label(columns[token], across(token + 0.5), top + height + 5, { angle: -1.1, bold: token === current.column || marked.has(token) });
    }
    for (const token of image ? y.labelled(height, (token) => (token === current.row ? 2 : rowsAre === "passage" && marked.has(token + read[0]))) : []) {
      label(rows[token], LEFT - 6, down(token + 0.5), { bold: token === current.row });
    }
    range.textContent = `Tokens ${Math.round(x.first) + 1}–${Math.round(x.first + x.span)} of ${x.count}`;
  }

  const shares = (event) => [(event.offsetX - LEFT) / width(), (event.offsetY - top) / height];
  function share() {
    zoomed.columns = x.stretch;
    if (tall) zoomed[rowsAre] = y.stretch;
    else delete zoomed.passage; // rows that are the passage will open where the columns are
    onZoom();
  }
  function zoom(factor, across = 0.5, down = 0.5) {
    x.zoom(factor, across);
    if (tall) y.zoom(factor, down);
    share();
  }
  function pan(across, down) {
    x.show(x.first + across * x.span);
    if (tall) y.show(y.first + down * y.span);
    share();
  }
  function zoomTo(token) {
    x.centre(token, width());
    if (tall && rowsAre === "passage") y.centre(token - read[0], height);
    share();
  }
  const keys = { "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5), 0: () => zoom(1e-9), a: onAnswer };
  canvas.onkeydown = keyHandler({ ArrowLeft: () => pan(-0.2, 0), ArrowRight: () => pan(0.2, 0), ArrowUp: () => pan(0, -0.2), ArrowDown: () => pan(0, 0.2) });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !canvas.matches(":focus")) return; // otherwise the wheel belongs to the page
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 300), ...shares(event));
  }, { passive: false });
  let dragged = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    dragged = shares(event);
  };
  canvas.onlostpointercapture = () => (dragged = null);
  canvas.onpointerleave = () => onCell(null);
  canvas.onpointermove = (event) => {
    const [across, down] = shares(event);
    if (dragged) {
      pan(dragged[0] - across, dragged[1] - down);
      dragged = [across, down];
    } else if (across < 0 || across > 1 || event.offsetY > top + height) {
      onCell(null);
    } else {
      const strip = Math.min(Math.floor(event.offsetY / STRIP), strips.length - 1);
      onCell({ column: x.at(across), ...(down >= 0 && rows.length ? { row: y.at(down) } : { strip }) }, event);
    }
  };

  const button = (key, text, ariaLabel) => h("button", { type: "button", onclick: keys[key], ariaLabel, title: `${ariaLabel} (${key.toUpperCase()})` }, text);
  const tools = h("div.qa-bar.qa-tools", {}, range, button("-", "−", "Zoom out"), button("+", "+", "Zoom in"), button("a", "Answer", "Zoom to the answer"), button("0", "Fit", "Fit the passage"));
  function highlight(cell) {
    current = cell;
    draw();
  }
  return { tools, canvas, draw, highlight, zoomTo, keys };
}
