import { revealEvidence } from "../cards/evidence.js";
import { fillButtons, fillSelect, h, interval, keyButton, onEnter, percent } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";

// Where answers are undecided, the score lies between `share[0]` and `most`.
function bar(share, most) {
  const drawn = interval(...share);
  if (most > share[0]) drawn.prepend(h("span.qa-fill", { style: `opacity:0.4;width:${100 * most}%` }));
  return drawn;
}

const sliceContents = ({ label, stage, share, most, n }, unit) => [
  h("bdi", {}, label, stage ? h("span.qa-muted", {}, ` (most often ${stage})`) : null),
  bar(share, most),
  h("b.qa-figure", {}, share[0] === null ? "–" : [...new Set([share[0], most].map(percent))].join(" to ")),
  h("span.qa-figure.qa-muted", {}, unit === "answer" ? `${n.toLocaleString()} answers` : `n = ${n.toLocaleString()}`),
];

function renderExplorer({ model, el }) {
  let state;
  const turn = (step) => () => send("turn", { step });
  const keys = { ArrowLeft: turn(-1), ArrowRight: turn(1) };
  const { root, send, onState } = createPanel(model, el, { name: "qa-explorer", label: "Slice explorer", keys: () => keys, followsStore: true });
  const system = h("select", { onchange: () => send("system", { system: system.value }) });
  const column = h("select", { onchange: () => send("group", { column: column.value }) });
  const query = h("input.qa-grow", { ariaLabel: "Query", spellcheck: false, placeholder: "Click a bar, or type a query: f1 > 0.5 and overlap < 0.3" });
  const select = (text) => send("select", { query: (query.value = text) });
  onEnter(query, () => select(query.value));
  const search = h("input", { type: "search", ariaLabel: "Search", title: "Enter searches the questions, answers and notes", placeholder: "Search", onchange: () => send("select", { words: search.value }) });
  search.oninput = () => search.value || search.onchange();
  const lossesOnly = h("input", { type: "checkbox", onchange: () => send("select", { losses_only: lossesOnly.checked }) });
  const [systems, measure, worstHeading] = [h("label", {}, "System", system), h("span"), h("span.qa-muted.qa-small")];
  const [bars, worst] = [h("div.qa-slices"), h("div.qa-slices.qa-worst")];
  const noWorst = h("p.qa-muted.qa-small", {}, "No slice scores below the rest by more than chance would explain.");
  const [summary, remarks, range, below] = [h("b.qa-summary", { role: "status" }), h("div.qa-muted.qa-small"), h("span.qa-muted.qa-small"), h("div.qa-muted.qa-small")];
  const cards = h("div.qa-examples", { tabIndex: 0 });
  revealEvidence(cards);
  const [previous, next] = [keyButton("←", "Previous", keys.ArrowLeft), keyButton("→", "Next", keys.ArrowRight)];
  const open = Object.entries({ tagger: "Tag these", attention: "See their heatmaps" }).map(([view, label]) => [view, keyButton("", label, () => send("open", { view }))]);
  const [worstSide, filter] = [h("div", {}, h("div.qa-bar", {}, worstHeading), worst, noWorst), h("label", {}, lossesOnly, "Losses only")];
  root.append(
    h("div.qa-sides", {},
      h("div", {}, h("div.qa-bar", {}, systems, h("label", {}, measure, column)), bars),
      worstSide),
    h("div.qa-bar", {}, query, search, filter, open.map(([, button]) => button)),
    h("div.qa-bar", {}, h("div.qa-grow", {}, summary, remarks), range, previous, next),
    cards,
    below,
  );

  const showSlices = (list, slices) => fillButtons(list, "qa-slice", slices.map((slice) => {
    const chosen = slice.query === state.query;
    return [{ title: slice.query, ariaPressed: String(chosen), onclick: () => select(chosen ? "" : slice.query) }, sliceContents(slice, state.unit)];
  }));

  onState((latest) => {
    const before = state;
    state = latest;
    const pairs = (names) => names.map((name) => [name, name]);
    fillSelect(system, pairs(state.systems), state.system);
    fillSelect(column, pairs(state.columns), state.column);
    systems.hidden = state.systems.length < 2;
    measure.textContent = `${state.measure} by`;
    worstHeading.textContent = `The worst slices, by ${state.worst_measure}`;
    showSlices(bars, state.bars);
    showSlices(worst, state.worst);
    worstSide.hidden = filter.hidden = !state.scored;
    noWorst.hidden = state.worst.length > 0;
    if (!before) query.value = state.query; // from then on the box is the user's, so nothing typed is lost
    lossesOnly.checked = state.losses_only;
    [summary.textContent, remarks.textContent, below.textContent] = [state.summary, state.remarks, state.below];
    const [first, last, total] = state.range;
    range.textContent = total ? `${first}–${last} of ${total.toLocaleString()}` : "";
    [previous.disabled, next.disabled] = [first === 1, last >= total];
    if (state.cards !== before?.cards) Object.assign(cards, { innerHTML: state.cards, scrollTop: 0 }); // escaped by its template
    open[1][1].lastChild.data = `See their heatmaps${state.calls ? ` (${state.calls} calls each)` : ""}`;
    for (const [view, button] of open) Object.assign(button, { hidden: !state.can[view], disabled: !total });
  });
}

export default { render: renderExplorer };
