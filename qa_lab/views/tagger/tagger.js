import { fillSelect, h, interval, keyButton, onEnter, percent, reveal } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";

function categoryEditor(send) {
  const [name, definition, target] = ["New category", "Its definition", "New name, or a category to merge into"].map(
    (placeholder) => h("input.qa-grow", { placeholder, ariaLabel: placeholder }),
  );
  const source = h("select", { ariaLabel: "Category to rename" });
  function row(label, request, inputs, ...before) {
    const submit = () => request() && inputs.forEach((input) => (input.value = ""));
    inputs.forEach((input) => onEnter(input, submit));
    return h("div.qa-bar", {}, before, inputs, keyButton("", label, submit));
  }
  const element = h("details.qa-editor", {},
    h("summary.qa-muted.qa-small", {}, "Add, rename or merge categories"),
    row("Add", () => send("add", { name: name.value, definition: definition.value }), [name, definition]),
    row("Rename or merge", () => send("rename", { old: source.value, new: target.value }), [target], source),
  );
  return { element, source };
}

function categoryButton(category, state, tag) {
  const { name, key, definition, n, share, share_low: low, share_high: high } = category;
  const suggested = state.suggestion?.[0] === name;
  return h("button.qa-category", { type: "button", onclick: () => tag(name), ariaPressed: String(state.category === name), disabled: !state.total },
    h("span.qa-category-name", {}, key ? h("kbd", {}, key) : null, h("bdi", {}, name),
      state.category === name && h("span.qa-chip", {}, "✓ your tag"), suggested && h("span.qa-suggested", {}, "suggested")),
    h("span.qa-muted.qa-small.qa-definition", {}, definition),
    interval(share, low, high),
    h("span.qa-figure", {}, share === null ? "" : [h("b", {}, percent(share)), h("span.qa-muted", {}, ` ${Math.round(100 * low)}–${percent(high)} · ${n}`)]),
  );
}

function renderTagger({ model, el }) {
  let state;
  const tag = (category) => send("tag", { position: state.position, category, note: note.value });
  const commands = {
    previous: ["ArrowLeft", "←", "Previous", () => send("move", { step: -1 })],
    next: ["ArrowRight", "→", "Next", () => send("move", { step: 1 })],
    skip: ["s", "S", "Skip", () => send("skip")],
    undo: ["u", "U", "Undo", () => send("undo")],
    clear: ["Backspace", "⌫", "Untag", () => state.category && tag(null)],
    note: ["n", "N", "Note", () => note.focus()],
    attention: ["a", "A", "Attention", () => send("attention")],
    blind: ["b", "B", "Blind", () => send("set", { blind: !state.blind })],
    more: ["m", "M", "Draw more", () => state.can.more && send("more")],
  };
  const keys = () => Object.fromEntries([
    ...Object.values(commands).map(([key, , , act]) => [key, act]),
    ...state.categories.map(({ key, name }) => [key, () => tag(name)]),
  ]);
  const { root, send, onState } = createPanel(model, el, { name: "qa-tagger", label: "Tagger", keys });
  const buttons = Object.fromEntries(Object.entries(commands).map(([name, [, key, label, act]]) => [name, keyButton(key, label, act)]));

  const note = h("input.qa-grow", { placeholder: "A note on this loss; Enter saves it", ariaLabel: "Note", dir: "auto" });
  const saveNote = () => note.value !== state.note && send("note", { position: state.position, note: note.value });
  onEnter(note, () => root.focus({ preventScroll: true }));
  // A click on a category saves the note with the tag; a second request would be turned away.
  note.onblur = (event) => event.relatedTarget?.matches(".qa-category") || saveNote();

  const choose = (option, parse) => h("select", { onchange: ({ target }) => { send("set", { [option]: parse(target.value) }); root.focus({ preventScroll: true }); } });
  const [review, margin] = [choose("review", String), choose("margin", Number)];
  const [place, count, status, needed] = [h("b.qa-place"), h("span.qa-muted.qa-count"), h("span.qa-muted.qa-small.qa-grow.qa-status", { role: "status" }), h("span.qa-small.qa-grow")];
  const [progress, card, advice, categories] = [h("div.qa-progress", {}, h("div")), h("div"), h("div.qa-small.qa-advice"), h("div.qa-categories")];
  const editor = categoryEditor(send);
  root.append(
    h("div.qa-bar", {}, place, count, status, h("label", {}, "Review", review)),
    progress, card, advice, categories,
    h("div.qa-bar", {}, buttons.note, note),
    h("div.qa-bar", {}, buttons.previous, buttons.next, buttons.skip, buttons.undo, buttons.clear, h("span.qa-grow"), buttons.attention, buttons.blind, buttons.more),
    h("div.qa-bar", {}, h("label", {}, "For a margin of", margin), needed,
      h("span.qa-muted.qa-small.qa-when-idle", {}, "Click here to use the keys"), h("span.qa-muted.qa-small.qa-when-focused", {}, h("kbd", {}, "Esc"), "returns the keys to the notebook")),
    editor.element,
  );

  const toAnswer = () => {
    for (const passage of card.querySelectorAll(".qa-passage")) {
      passage.tabIndex = 0;
      const [gold, prediction] = [".qa-gold", ".qa-prediction"].map((mark) => passage.querySelector(mark));
      const together = gold && prediction && Math.abs(gold.offsetTop - prediction.offsetTop) < passage.clientHeight - 50;
      reveal(passage, together ? { offsetTop: (gold.offsetTop + prediction.offsetTop) / 2, offsetHeight: 20 } : (gold ?? prediction));
    }
  };
  const resized = new ResizeObserver(toAnswer); // the first draw comes before the widget has a size
  resized.observe(card);

  onState((next) => {
    const previous = state;
    state = next;
    place.textContent = state.total ? `Loss ${state.position + 1} of ${state.total.toLocaleString()}` : "No losses to tag";
    count.textContent = `${state.tagged && state.tagged === state.total ? "all " : ""}${state.tagged.toLocaleString()} tagged by ${state.by}`;
    status.textContent = state.status;
    progress.firstChild.style.width = `${(100 * state.tagged) / (state.total || 1)}%`;
    if (state.card !== previous?.card) {
      card.innerHTML = state.card; // escaped by its template
      toAnswer();
    }
    if (state.position !== previous?.position || state.note !== previous.note) note.value = state.note;
    advice.replaceChildren(
      ...(state.suggestion ? [h("div", {}, h("span.qa-suggested", {}, "suggested"), " ", h("b", {}, state.suggestion[0]), `, because ${state.suggestion[1]}. Only your tag counts.`)] : []),
      ...state.others.map(([by, category, note]) => h("div", {}, h("bdi", {}, by), " tagged it ", h("b", {}, category), note && `: ${note}`)),
    );
    categories.replaceChildren(...state.categories.map((category) => categoryButton(category, state, tag)));
    const names = state.categories.map(({ name }) => [name, name]);
    fillSelect(review, [["", "all losses"], ...state.categories.map(({ name, n }) => [name, `${name} (${n})`])], state.review);
    fillSelect(editor.source, names, names.find(([name]) => name === editor.source.value)?.[0] ?? names[0][0]);
    fillSelect(margin, [15, 10, 5, 3].map((points) => [points / 100, `±${points} points`]), state.margin);
    needed.textContent = state.needed ? `tag about ${state.needed.toLocaleString()} more` : "you have enough tags";
    buttons.undo.disabled = !state.can.undo;
    buttons.clear.disabled = !state.category;
    buttons.more.hidden = !state.can.more;
    buttons.attention.hidden = !state.can.attention;
    buttons.attention.ariaPressed = String(state.attention);
    buttons.blind.ariaPressed = String(state.blind);
  });
  return () => resized.disconnect();
}

export default { render: renderTagger };
