import { fillButtons, h, keyButton, onEnter } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";
import { createCard } from "../tagger/card.js";
import { createCategoryEditor } from "../tagger/editor.js";

function renderBoard({ model, el }) {
  let state, cursor, anchor; // a note is known by the position of its row
  let shown = [];
  const selected = new Set();
  const chosen = () => shown.filter((at) => selected.has(at));

  async function sort(category, definition = "") {
    const positions = chosen();
    selected.clear();
    const saved = await send("sort", { positions, category, definition });
    if (!saved) positions.forEach((at) => selected.add(at));
    mark();
    return saved;
  }
  const take = (name) => (chosen().length ? sort(name) : send("set", { in_hand: name === state.in_hand ? "" : name }));
  const open = (position) => send("set", { opened: position === state.opened ? null : (position ?? null) });
  const toggle = (at) => ((anchor = at), selected.delete(at) || selected.add(at));
  function selectTo(at) {
    const ends = [shown.indexOf(shown.includes(anchor) ? anchor : at), shown.indexOf(at)];
    shown.slice(Math.min(...ends), Math.max(...ends) + 1).forEach((each) => selected.add(each));
  }
  function point(at) {
    cursor = at;
    mark();
    list.querySelector(".qa-cursor")?.scrollIntoView({ block: "nearest" });
    if (state.opened !== null && state.opened !== at) open(at);
  }
  const step = (by) => ({ shiftKey }) => {
    const next = shown[shown.indexOf(cursor) + by] ?? (shown.includes(cursor) ? cursor : shown[0]);
    if (next === undefined) return;
    if (shiftKey) ((anchor = cursor), selectTo(next));
    point(next);
  };
  const commands = {
    all: ["a", "A", "Select all", () => (chosen().length ? selected.clear() : shown.forEach((at) => selected.add(at)), mark())],
    open: ["Enter", "↵", "Open", () => open(state.opened ?? cursor)],
    clear: ["Backspace", "⌫", "No category", () => chosen().length && sort(null)],
    undo: ["u", "U", "Undo", () => state.to_undo && send("undo")],
  };
  const keys = () => ({
    ...Object.fromEntries([...state.categories.map(({ key, name }) => [key, () => take(name)]), ...Object.values(commands).map(([key, , , act]) => [key, act])]),
    ...card.pageKeys,
    ArrowUp: step(-1),
    ArrowDown: step(1),
    " ": () => shown.includes(cursor) && (toggle(cursor), mark()),
    ".": card.unfold,
    "/": () => search.focus(),
    n: () => name.focus(),
  });
  const { root, send, onState, takeKeys } = createPanel(model, el, { name: "qa-board", label: "Note board", keys, followsStore: true });
  const buttons = Object.fromEntries(Object.entries(commands).map(([id, [, key, label, act]]) => [id, keyButton(key, label, () => (act(), takeKeys()))]));
  const [card, editor] = [createCard(), createCategoryEditor(send)];
  const search = h("input", { type: "search", ariaLabel: "Search", placeholder: "/  Search the notes", oninput: () => fill() });
  const [name, definition] = [h("input", { ariaLabel: "Category for the selected notes", placeholder: "N  New category" }), h("input.qa-grow", { ariaLabel: "What it means", placeholder: "What it means" })];
  async function create() {
    takeKeys();
    if (await sort(name.value, definition.value)) name.value = definition.value = "";
  }
  for (const box of [name, definition]) onEnter(box, create);
  onEnter(search, takeKeys);
  const [count, status, saturation] = [h("b.qa-count"), h("span.qa-muted.qa-small.qa-grow.qa-status", { role: "status" }), h("div.qa-muted.qa-so-far")];
  const [list, categories] = [h("div.qa-notes", { role: "listbox", ariaLabel: "Notes", ariaMultiSelectable: "true" }), h("div.qa-categories")];
  const hint = h("span.qa-muted.qa-small.qa-hint", {}, h("kbd", {}, "↑↓"), "move ", h("kbd", {}, "Space"), "select");
  root.classList.add("qa-many");
  root.append(
    h("div.qa-work", {},
      h("div.qa-bar.qa-heading", {}, count, search, status, hint), list, card.element, categories,
      h("div.qa-bar", {}, name, definition, Object.values(buttons))),
    saturation,
    h("details.qa-rare", {}, h("summary.qa-muted.qa-small", {}, "Add, rename, merge or remove categories"), editor.element),
  );

  function noteElement(at) {
    const [note, question] = state.notes[at];
    const onclick = ({ shiftKey }) => (shiftKey ? selectTo(at) : toggle(at), takeKeys(), point(at));
    return h("div.qa-note", { role: "option", title: `${note}\n\n${question}`, dir: "auto", onclick, ondblclick: () => at === state.opened || open(at), position: at }, note);
  }
  function fill() {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (at) => words.every((word) => state.notes[at][0].toLowerCase().includes(word));
    const sections = state.sections.map(({ name, groups }) => [name, groups.map((group) => group.filter(matches)).filter((group) => group.length)]).filter(([, groups]) => groups.length);
    shown = sections.flatMap(([, groups]) => groups.flat());
    for (const at of selected) if (!shown.includes(at)) selected.delete(at); // what can't be seen is never moved
    const leftovers = state.in_hand ? `In no category yet, with those most like “${state.in_hand}” first` : "In no category yet";
    const nothing = Object.keys(state.notes).length ? "No note has those words." : `There are no notes by ${state.by} on these rows yet. Write some in the tagger.`;
    list.replaceChildren(...sections.flatMap(([name, groups]) => [
      h("div.qa-section", {}, h("bdi", {}, name || leftovers), h("span.qa-muted", {}, ` ${groups.flat().length}`)),
      h("div.qa-groups", {}, groups.map((group) => h("div.qa-group", {}, group.map(noteElement)))),
    ]), ...(shown.length ? [] : [h("p.qa-muted", {}, nothing)]));
    mark();
  }
  function mark() {
    for (const note of list.querySelectorAll(".qa-note")) {
      note.ariaSelected = String(selected.has(note.position));
      note.classList.toggle("qa-cursor", note.position === cursor);
    }
    const total = Object.keys(state.notes).length;
    count.textContent = `${total.toLocaleString()} ${total === 1 ? "note" : "notes"}${selected.size ? `, ${selected.size} selected` : ""}`;
    buttons.all.lastChild.textContent = selected.size ? "Select none" : "Select all";
    buttons.clear.disabled = !selected.size;
    buttons.open.disabled = cursor === undefined;
  }

  onState((next) => {
    const parts = ({ notes, sections, in_hand }) => JSON.stringify([notes, sections, in_hand]);
    const [isRearranged, opens] = [!state || parts(state) !== parts(next), next.card && !state?.card];
    state = next;
    if (isRearranged) { // otherwise the notes stay, as replacing one would lose a click under way
      fill();
      [cursor, list.scrollTop] = [state.opened ?? undefined, 0];
    }
    mark();
    card.show(state.card);
    card.element.hidden = !state.card;
    if (opens) list.querySelector(".qa-cursor")?.scrollIntoView({ block: "nearest" });
    editor.show(state);
    fillButtons(categories, "qa-category", state.categories.map(({ name, key, definition, n }) => [
      { title: `${name}: ${definition}`, ariaPressed: String(name === state.in_hand), onclick: () => (take(name), takeKeys()) },
      [h("span.qa-category-name", {}, key ? h("kbd", {}, key) : null, h("bdi", {}, name)), h("b.qa-figure", {}, n || "")],
    ]));
    [status.textContent, saturation.textContent] = [state.error ? "" : state.status, state.saturation];
    buttons.open.lastChild.textContent = state.card ? "Close" : "Open";
    buttons.undo.lastChild.textContent = `Undo ${state.to_undo}`.trim();
    buttons.undo.disabled = !state.to_undo;
  });
}

export default { render: renderBoard };
