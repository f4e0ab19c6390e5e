import { fillButtons, fillSelect, h, interval, keyButton, percent } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";
import { createCard } from "./card.js";
import { createCategoryEditor } from "./editor.js";
import { createNote } from "./note.js";

const NARROW_PX = 700;
const MOST_DEFINITIONS = 7; // more categories than this fit only with their definitions as tooltips

function categoryContents({ name, key, definition, n, share, share_low: low, share_high: high }, state) {
  const figure = share === undefined ? h("b", {}, n || "") : [h("b", {}, percent(share)), h("span.qa-muted", {}, ` ${Math.round(100 * low)}–${percent(high)} · ${n}`)];
  return [
    h("span.qa-category-name", {}, key ? h("kbd", {}, key) : null, h("bdi", {}, name),
      state.category === name ? h("span.qa-chip", {}, "✓ yours") : state.suggestion?.[0] === name && h("span.qa-suggested", {}, "suggested")),
    share === undefined ? h("span") : interval(share, low, high),
    h("span.qa-figure", {}, figure),
    h("span.qa-muted.qa-definition", {}, definition),
  ];
}

function placeText({ place: [at, of], noun, review, position }) {
  if (review) return of ? `${at} of ${of.toLocaleString()} in ${review} (${noun} ${position + 1})` : `None in ${review}`;
  return of ? `${noun[0].toUpperCase()}${noun.slice(1)} ${at.toLocaleString()} of ${of.toLocaleString()}` : "Nothing to show";
}

function adviceLines({ suggestion, others = [], check }) {
  return [
    ...(suggestion ? [h("div", {}, h("span.qa-suggested", {}, "suggested"), " ", h("b", {}, suggestion[0]), `, because ${suggestion[1]}. Only your tag counts.`)] : []),
    ...others.map(([by, category, note]) => h("div", {}, h("bdi", {}, by), check ? " marked it " : " tagged it ", h("b", {}, category), note && `: ${note}`)),
  ];
}

function renderTagger({ model, el }) {
  let state, latest; // what is on the screen, and what Python last sent
  // These name the row on the screen, so a key pressed ahead of the kernel never acts on one that nobody has seen.
  const onRow = (action, values) => state.position !== null && send(action, { position: state.position, ...values });
  const commands = {
    previous: ["ArrowLeft", "←", "Previous", () => send("move", { step: -1 })],
    next: ["ArrowRight", "→", "Next", () => send("move", { step: 1 })],
    skip: ["s", "S", "Skip", () => send("skip")],
    undo: ["u", "U", "Undo", () => send("undo")],
    clear: ["Backspace", "⌫", "Untag", () => (state.category || root.ariaBusy === "true") && onRow("tag", { category: null })],
    note: ["n", "N", "Note", () => note.box.focus({ preventScroll: true })],
    attention: ["a", "A", "Attention", () => !buttons.attention.hidden && send("attention")],
    challenge: ["c", "C", "Challenge set", () => onRow("challenge")],
    blind: ["b", "B", "Blind", () => send("set", { blind: (state.blind = !state.blind) })],
    more: ["m", "M", "Draw more", () => state.can_draw && send("more")],
  };
  const inView = (act) => () => (work.scrollIntoView({ block: "nearest" }), act());
  const keys = () => Object.fromEntries([
    ...Object.values(commands).map(([key, , , act]) => [key, inView(act)]),
    ...state.categories.map(({ key, name }) => [key, inView(() => onRow("tag", { category: name }))]),
  ]);
  const { root, send, onState, takeKeys } = createPanel(model, el, { name: "qa-tagger", label: "Tagger", keys });
  const buttons = Object.fromEntries(Object.entries(commands).map(([name, [, key, label, act]]) => [name, keyButton(key, label, act)]));
  buttons.challenge.title = "Add this question to the challenge set";

  const [card, editor, note] = [createCard(), createCategoryEditor(send), createNote({ send, takeKeys, onCancel: () => latest === state || draw(latest) })];
  const choose = (option, parse) => h("select", { onchange: ({ target }) => (send("set", { [option]: parse(target.value) }), takeKeys()) });
  const [review, margin] = [choose("review", String), choose("margin", Number)];
  const [place, count, title, status] = [h("b.qa-place"), h("span.qa-muted.qa-count"), h("bdi.qa-title"), h("span.qa-muted.qa-small.qa-grow.qa-status", { role: "status" })];
  const [progress, advice, categories, caption, needed] = [h("div"), h("div.qa-small.qa-advice"), h("div.qa-categories"), h("div.qa-muted.qa-caption"), h("span")];
  const precision = h("label.qa-precision", {}, "For a margin of", margin, needed);
  const work = h("div.qa-work", {},
    h("div.qa-bar.qa-heading", {}, place, count, title, status, h("label", {}, "Review", review)),
    h("div.qa-progress", {}, progress),
    h("div.qa-main", {}, h("div.qa-reading", {}, card.element, advice), h("div.qa-choosing", {}, categories, caption)),
    h("div.qa-bar", {}, buttons.previous, buttons.next, buttons.skip, buttons.undo, buttons.clear, h("span.qa-grow"), buttons.attention, buttons.challenge, buttons.blind),
    h("div.qa-bar", {}, buttons.note, note.box, precision, buttons.more),
  );
  const hint = h("div.qa-muted.qa-small.qa-hint", {}, h("span.qa-when-idle", {}, "Click here to use the keys"), h("span.qa-when-focused", {}, h("kbd", {}, "Esc"), "returns the keys to the notebook"));
  root.append(work, h("div.qa-foot", {}, editor.element, hint));

  const layOut = () => root.classList.toggle("qa-stacked", state.attention || root.offsetWidth < NARROW_PX);
  const resized = new ResizeObserver(() => (layOut(), card.toMarks())); // the first draw comes before the widget has a size
  resized.observe(el);

  function draw(next) {
    latest = next;
    if (note.isBeingWritten() && next.position !== state.position) return; // the note's row stays until it is written
    const opensAttention = next.attention && state?.attention === false;
    state = next;
    root.classList.toggle("qa-with-attention", state.attention);
    root.classList.toggle("qa-many", state.categories.length > MOST_DEFINITIONS);
    layOut();
    place.textContent = placeText(state);
    count.textContent = `${state.tagged && state.tagged === state.total ? "all " : ""}${state.tagged.toLocaleString()} ${state.check ? "checked" : "tagged"} by ${state.by}`;
    Object.assign(title, { textContent: state.title, title: state.title, hidden: !state.title });
    status.textContent = status.title = state.status;
    progress.style.width = `${(100 * state.tagged) / (state.total || 1)}%`;
    advice.replaceChildren(...adviceLines(state));
    for (const part of [card, note, editor]) part.show(state);
    fillButtons(categories, "qa-category", state.categories.map((category) => [
      { title: `${category.name}: ${category.definition}`, ariaPressed: String(state.category === category.name), disabled: state.position === null, onclick: () => onRow("tag", { category: category.name }) },
      categoryContents(category, state),
    ]));
    caption.textContent = state.caption;
    fillSelect(review, [["", "all"], ...state.categories.map(({ name }) => [name, `${name} (${Object.hasOwn(state.to_review, name) ? state.to_review[name] : 0})`])], state.review);
    fillSelect(margin, [15, 10, 5, 3].map((points) => [points / 100, `±${points} points`]), state.margin);
    needed.textContent = state.needed ? `tag about ${state.needed.toLocaleString()} more` : "you have enough tags";
    precision.hidden = state.needed === null;
    buttons.undo.lastChild.textContent = `Undo ${state.to_undo}`.trim();
    buttons.undo.disabled = !state.to_undo;
    buttons.clear.lastChild.textContent = state.check ? "Clear" : "Untag";
    buttons.clear.disabled = !state.category;
    buttons.challenge.disabled = buttons.note.disabled = state.position === null;
    buttons.more.hidden = !state.can_draw;
    buttons.attention.hidden = !state.can_explain && !state.attention;
    buttons.attention.ariaPressed = String(state.attention);
    buttons.blind.ariaPressed = String(state.blind);
    if (opensAttention) showAttention();
  }

  // The notebook can't scroll this far until the attention view below has been drawn.
  function showAttention() {
    const box = el.parentElement;
    const grown = new ResizeObserver(() => {
      if (!box.querySelector(".qa-attention")?.offsetHeight) return;
      grown.disconnect();
      root.scrollIntoView({ block: "start" });
    });
    grown.observe(box);
  }

  onState(draw);
  return () => resized.disconnect();
}

export default { render: renderTagger };
