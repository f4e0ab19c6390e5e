import { fillSelect, h, interval, keyButton, onEnter, percent } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";

function renderExplorer({ model, el }) {
  const turn = (step) => () => send("turn", { step });
  const keys = { ArrowLeft: turn(-1), ArrowRight: turn(1) };
  const { root, send, onState } = createPanel(model, el, { name: "qa-explorer", label: "Slice explorer", keys: () => keys });
  const select = (query) => send("select", { query, losses_only: lossesOnly.checked });
  const column = h("select", { onchange: () => send("group", { column: column.value }) });
  const query = h("input.qa-grow", { ariaLabel: "Query", spellcheck: false, placeholder: "A pandas query, such as: overlap < 0.3 and answer_type == 'name'" });
  onEnter(query, () => select(query.value));
  const lossesOnly = h("input", { type: "checkbox", onchange: () => select(query.value) });
  const [bars, summary, range, cards] = [h("div.qa-slices"), h("b.qa-grow.qa-summary", { role: "status" }), h("span.qa-muted.qa-small"), h("div.qa-examples", { tabIndex: 0 })];
  const [previous, next] = [keyButton("←", "Previous", keys.ArrowLeft), keyButton("→", "Next", keys.ArrowRight)];
  const open = Object.entries({ tagger: "Tag these", attention: "See their attention" }).map(([view, label]) => [view, keyButton("", label, () => send("open", { view }))]);
  root.append(
    h("div.qa-bar", {}, h("label", {}, "Exact match by", column), h("span.qa-grow"), h("span.qa-muted.qa-small", {}, "Click a bar to read its examples")),
    bars,
    h("div.qa-bar", {}, query, h("label", {}, lossesOnly, "Losses only")),
    h("div.qa-bar", {}, summary, range, previous, next),
    cards,
    h("div.qa-bar", {}, open.map(([, button]) => button)),
  );

  onState((state) => {
    fillSelect(column, state.columns.map((name) => [name, name]), state.column);
    const focused = [...bars.children].indexOf(document.activeElement);
    bars.replaceChildren(...state.bars.map((bar) =>
      h("button.qa-slice", { type: "button", ariaPressed: String(bar.query === state.query), onclick: () => select(bar.query === state.query ? "" : bar.query) },
        h("bdi", {}, bar.label), interval(bar.em, bar.em_low, bar.em_high),
        h("b.qa-figure", {}, percent(bar.em)), h("span.qa-figure.qa-muted", {}, `n = ${bar.n.toLocaleString()}`))));
    bars.children[focused]?.focus();
    if (!state.error) query.value = state.query; // a mistyped query stays, to be corrected
    lossesOnly.checked = state.losses_only;
    summary.textContent = state.summary;
    const [first, last, total] = state.range;
    range.textContent = total ? `${first}–${last} of ${total.toLocaleString()}` : "";
    [previous.disabled, next.disabled] = [first === 1, last >= total];
    cards.innerHTML = state.cards; // escaped by its template
    cards.scrollTop = 0;
    for (const [view, button] of open) Object.assign(button, { hidden: !state.can[view], disabled: !total });
  });
}

export default { render: renderExplorer };
