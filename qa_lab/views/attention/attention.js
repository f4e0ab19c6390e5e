import { fillSelect, h, keyButton, onEnter } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";
import { createSides } from "./sides.js";

const wholeText = ({ words, gaps }) => gaps.map((gap, at) => gap + (words[at] ?? "")).join("");

function renderAttention({ model, el }) {
  let body, view, shownText;
  const keys = { p: () => send("move", { by: -1 }), n: () => send("move", { by: 1 }), m: () => send("next_map") };
  const { root, send, onState } = createPanel(model, el, { name: "qa-attention", label: "Attention view", keys: () => ({ ...body?.keys, ...keys, ArrowLeft: keys.p, ArrowRight: keys.n }) });

  const select = (label, onchange, key) => h("label", {}, key ? h("kbd", {}, key) : null, label, h("select", { ariaLabel: label, onchange: ({ target }) => onchange(target.value) }));
  const pickModels = () => send("models", { shown: [first, second].map(({ lastChild }) => lastChild.value).filter(Boolean).map(Number), beside: besideMap.lastChild.value });
  const [first, second, besideMap] = ["Model", "Beside", "What it shows"].map((label) => select(label, pickModels));
  for (const label of [first, besideMap]) label.firstChild.remove(); // they read as a phrase, which fits on one line
  const map = select("Map", (map) => send("choose", { map }), "M");
  const layer = select("Layer", (layer) => send("choose", { layer: Number(layer) }));
  const head = select("Head", (head) => send("choose", { head: head ? Number(head) : null }));
  const [previous, next, place] = [keyButton("P", "Previous", keys.p), keyButton("N", "Next", keys.n), h("span.qa-grow.qa-place")];
  const find = h("input", { placeholder: "Find by number, id or word", ariaLabel: "Find an example", size: 22 });
  onEnter(find, () => find.value.trim() && send("find", { text: find.value.trim() }));
  const [navigation, holder] = [h("div.qa-bar", {}, place, find, previous, next), h("div")];
  root.append(navigation, h("div.qa-bar", {}, map, layer, head, first, second, besideMap), holder);

  // While the example stays the same, so do the pin, zoom, scroll and focus.
  function drawBody(state) {
    const controls = () => [...holder.querySelectorAll("[tabindex], button")];
    const text = JSON.stringify([state.id, ...(state.problem ? [] : [state.sides[0].question, state.sides[0].passage].map(wholeText))]);
    const focused = text === shownText ? controls().indexOf(document.activeElement) : -1;
    if (text !== shownText) [view, shownText] = [{}, text];
    body?.close();
    body = state.problem ? null : createSides(state, view);
    holder.replaceChildren(body?.element ?? h("div.qa-error.qa-problem", {}, state.problem));
    controls()[focused]?.focus({ preventScroll: true });
  }

  onState((state) => {
    const fill = (label, options, value, shown) => {
      fillSelect(label.lastChild, options, value ?? "");
      label.hidden = !shown;
    };
    const pairs = (values) => values.map((value) => [value, String(value)]);
    const models = state.models.map((name, at) => [at, name]);
    fill(map, pairs(state.maps), state.map, state.maps.length);
    fill(layer, pairs(state.layers), state.layer, state.layers.length);
    fill(head, [["", "mean"], ...pairs(state.heads)], state.head, state.heads.length);
    fill(first, models, state.shown[0], models.length > 1);
    fill(second, [["", "nothing"], ...models], state.shown[1], models.length > 1 || state.maps.length > 1);
    fill(besideMap, [["", "same map"], ...pairs(state.maps)], state.beside, state.shown.length > 1 && state.maps.length > 1);
    navigation.hidden = state.total === 1;
    place.replaceChildren(h("b", {}, `Example ${state.position + 1} of ${state.total.toLocaleString()}`), " ", h("bdi.qa-muted.qa-small", {}, state.id),
      state.calls ? h("span.qa-muted.qa-small", {}, ` · up to ${state.calls} calls for each new example`) : "");
    [previous.disabled, next.disabled] = [state.position === 0, state.position === state.total - 1];
    drawBody(state);
  });
  return () => body?.close();
}

export default { render: renderAttention };
