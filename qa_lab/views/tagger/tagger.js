import { fillButtons, fillSelect, h, keyButton, percent } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";
import { createCard } from "./card.js";
import { createCategoryEditor } from "./editor.js";
import { createNote } from "./note.js";

const MOST_DEFINITIONS = 6; // more categories than this fit only with their definitions as tooltips

function categoryContents({ name, key, definition, n, share, share_low: low, share_high: high }, state) {
  const figure = share === undefined ? h("b", {}, n || "") : [h("b", {}, percent(share)), h("span.qa-muted", {}, ` ${Math.round(100 * low)}–${percent(high)} · ${n}`)];
  return [
    h("span.qa-category-name", {}, key ? h("kbd", {}, key) : null, state.category === name && "✓ ", h("bdi", {}, name)),
    h("span.qa-figure", {}, figure),
    h("span.qa-muted.qa-definition", {}, definition),
  ];
}

function placeText({ place: [at, of], noun, review, position }) {
  if (review) return of ? `${at} of ${of.toLocaleString()} in ${review} (${noun} ${position + 1})` : `None in ${review}`;
  return of ? `${noun[0].toUpperCase()}${noun.slice(1)} ${at.toLocaleString()} of ${of.toLocaleString()}` : "Nothing to show";
}

function adviceLines({ suggestion, earlier, others = [], check }) {
  const suggested = (...parts) => h("div", {}, h("span.qa-suggested", {}, "suggested"), " ", parts);
  const judgement = (category, note) => [h("b", {}, category), category && note ? ": " : "", h("bdi", {}, note)];
  return [
    suggestion && suggested(h("b", {}, suggestion[0]), `, because ${suggestion[1]}. Only your tag counts.`),
    earlier && suggested(h("kbd", {}, "="), ...judgement(...earlier), h("span.qa-muted", {}, ` (yours, when the answer was “${earlier[2]}”)`)),
    ...others.map(([by, category, note]) => h("div", {}, check ? "Marked by " : "Tagged by ", h("bdi", {}, by), " as ", judgement(category, note))),
  ].filter(Boolean);
}

function renderTagger({ model, el }) {
  let state, latest; // what is on the screen, and what Python last sent
  // These name the row on the screen, so a key pressed ahead of the kernel never acts on one that nobody has seen.
  const onRow = (action, values) => state.position !== null && send(action, { position: state.position, ...values });
  const startNote = () => (work.scrollIntoView({ block: "nearest" }), note.box.focus({ preventScroll: true }));
  const commands = {
    previous: ["ArrowLeft", "←", "Previous", () => send("move", { step: -1 })],
    next: ["ArrowRight", "→", "Next", () => send("move", { step: 1 })],
    skip: ["s", "S", "Skip", () => send("skip")],
    undo: ["u", "U", "Undo", () => send("undo")],
    clear: ["Backspace", "⌫", "Untag", () => (state.category || root.ariaBusy === "true") && onRow("tag", { category: null })],
    note: ["n", "N", "Note", startNote],
    attention: ["a", "A", "Heatmap", () => !buttons.attention.hidden && send("attention")],
    challenge: ["c", "C", "Challenge set", () => onRow("challenge")],
    blind: ["b", "B", "Blind", () => send("set", { blind: (state.blind = !state.blind) })],
    unfold: [".", ".", "Unfold", () => card.unfold()],
    more: ["m", "M", "Draw more", () => state.can_draw && send("more")],
  };
  const inView = (act) => (event) => (work.scrollIntoView({ block: "nearest" }), act(event));
  const keys = () => Object.fromEntries([
    ...Object.values(commands).map(([key, , , act]) => [key, act]),
    ...state.categories.map(({ key, name }) => [key, () => onRow("tag", { category: name })]),
    ...Object.entries(card.scrollKeys),
    [" ", ({ shiftKey }) => card.page(shiftKey ? -1 : 1)],
    ["=", () => state.earlier && onRow("accept")],
  ].map(([key, act]) => [key, inView(act)]));
  const { root, send, onState, takeKeys } = createPanel(model, el, { name: "qa-tagger", label: "Tagger", keys, followsStore: true });
  const buttons = Object.fromEntries(Object.entries(commands).map(([name, [, key, label, act]]) => [name, keyButton(key, label, act)]));
  buttons.challenge.title = "Add this question to the challenge set";

  const [card, editor] = [createCard(), createCategoryEditor(send)];
  const note = createNote({ send, takeKeys, scrollKeys: card.scrollKeys, onCancel: () => latest === state || draw(latest) });
  const choose = (option, parse) => h("select", { onchange: ({ target }) => (send("set", { [option]: parse(target.value) }), takeKeys()) });
  const [review, margin] = [choose("review", String), choose("margin", Number)];
  const notesFirst = h("input", { type: "checkbox", onchange: () => (send("set", { notes: notesFirst.checked }), notesFirst.checked ? startNote() : takeKeys()) });
  const [place, count, title, status] = [h("b.qa-place"), h("span.qa-muted.qa-count"), h("bdi.qa-title"), h("span.qa-muted.qa-small.qa-grow.qa-status", { role: "status" })];
  const [progress, advice, categories, caption, saturation, needed] = [h("div"), h("div.qa-small.qa-advice"), h("div.qa-categories"), h("span.qa-caption"), h("span.qa-saturation"), h("span")];
  const [precision, mode] = [h("label.qa-precision", {}, "For a margin of", margin, needed), h("label", {}, notesFirst, "Notes first")];
  const hint = h("span.qa-muted.qa-small.qa-hint", {}, h("span.qa-when-idle", {}, "Click here to use the keys"), h("span.qa-when-focused", {}, h("kbd", {}, "↑↓"), "scroll ", h("kbd", {}, "Esc"), "leave"));
  const work = h("div.qa-work", {},
    h("div.qa-bar.qa-heading", {}, place, count, title, status, hint),
    h("div.qa-progress", {}, progress),
    h("div.qa-reading", {}, card.element, advice),
    categories,
    h("div.qa-bar.qa-keys", {}, buttons.previous, buttons.next, buttons.undo, buttons.note, note.box, note.warning, buttons.attention, buttons.more),
  );
  const rare = h("details.qa-rare", {}, h("summary.qa-muted.qa-small", {}, "More"),
    h("div.qa-bar", {}, buttons.skip, buttons.clear, buttons.unfold, buttons.challenge, buttons.blind, mode, h("label", {}, "Review", review), precision),
    editor.element);
  root.append(work, h("div.qa-muted.qa-so-far", {}, saturation, " ", caption), rare);
  // A click leaves the keys with the widget, or Space would press the same button again on the next row.
  work.addEventListener("click", ({ target, detail }) => {
    if (!detail || target === note.box || target === buttons.note || !getSelection().isCollapsed) return;
    state.notes ? startNote() : takeKeys();
  });

  function draw(next) {
    latest = next;
    if (note.isBeingWritten() && next.position !== state.position) return; // the note's row stays until it is written
    const opensAttention = next.attention && state?.attention === false;
    state = next;
    root.classList.toggle("qa-with-attention", state.attention);
    root.classList.toggle("qa-many", state.categories.length > MOST_DEFINITIONS);
    place.textContent = placeText(state);
    count.textContent = `${state.tagged && state.tagged === state.total ? "all " : ""}${state.tagged.toLocaleString()} ${state.done_word} by ${state.by}`;
    Object.assign(title, { textContent: state.title, title: state.title, hidden: !state.title });
    status.textContent = status.title = state.error ? "" : state.status;
    progress.style.width = `${(100 * state.tagged) / (state.total || 1)}%`;
    advice.replaceChildren(...adviceLines(state));
    card.show(state.card, state.review ? `You have marked no ${state.noun} as “${state.review}”.` : "There are no rows to show.");
    for (const part of [note, editor]) part.show(state);
    [notesFirst.checked, mode.hidden] = [state.notes, state.check];
    fillButtons(categories, "qa-category", state.categories.map((category) => [
      { title: `${category.name}: ${category.definition}`, ariaPressed: String(state.category === category.name), disabled: state.position === null, onclick: () => onRow("tag", { category: category.name }) },
      categoryContents(category, state),
    ]));
    caption.textContent = state.caption || (state.notes && state.tagged ? "Sort your notes into categories on qa.NoteBoard." : "");
    saturation.textContent = state.saturation ?? "";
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
    buttons.attention.lastChild.data = `Heatmap${state.calls ? ` (${state.calls} calls each)` : ""}`;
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
}

export default { render: renderTagger };
