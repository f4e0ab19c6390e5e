import { fillSelect, h, keyButton, onEnter } from "../panel/dom.js";
import { createPanel } from "../panel/panel.js";
import { createSides } from "./sides.js";

function renderAttention({ model, el }) {
  let state, body;
  const go = (step) => send("go", { position: state.position + step });
  const keys = {
    p: () => go(-1),
    n: () => go(1),
    m: () => send("choose", { map: state.maps[(state.maps.indexOf(state.map) + 1) % state.maps.length] }),
  };
  const { root, send, onState } = createPanel(model, el, { name: "qa-attention", label: "Attention view", keys: () => ({ ...keys, ArrowLeft: keys.p, ArrowRight: keys.n }) });

  const select = (label, onchange, key) => h("label", {}, key ? h("kbd", {}, key) : null, label, h("select", { ariaLabel: label, onchange: ({ target }) => onchange(target.value) }));
  const pickModels = () => send("models", { shown: [first, second].map(({ lastChild }) => lastChild.value).filter(Boolean).map(Number) });
  const [first, second] = [select("Model", pickModels), select("Beside", pickModels)];
  const map = select("Map", (map) => send("choose", { map }), "M");
  const layer = select("Layer", (layer) => send("choose", { layer: Number(layer) }));
  const head = select("Head", (head) => send("choose", { head: head ? Number(head) : null }));
  const [previous, next, place] = [keyButton("P", "Previous", keys.p), keyButton("N", "Next", keys.n), h("span.qa-grow.qa-place")];
  const find = h("input", { placeholder: "Find by number, id or word", ariaLabel: "Find an example", size: 22 });
  onEnter(find, () => find.value.trim() && send("find", { text: find.value.trim() }));
  const [navigation, holder] = [h("div.qa-bar", {}, place, find, previous, next), h("div")];
  root.append(navigation, h("div.qa-bar", {}, map, layer, head, first, second), holder);

  onState((latest) => {
    state = latest;
    const fill = (label, options, value, shown) => {
      fillSelect(label.lastChild, options, value ?? "");
      label.hidden = !shown;
    };
    const pairs = (values) => values.map((value) => [value, String(value)]);
    const models = state.models.map((name, at) => [at, name]);
    fill(map, pairs(state.maps), state.map, true);
    fill(layer, pairs(state.layers), state.layer, state.layers.length);
    fill(head, [["", "mean"], ...pairs(state.heads)], state.head, state.heads.length);
    fill(first, models, state.shown[0], models.length > 1);
    fill(second, [["", "nothing"], ...models], state.shown[1], models.length > 1);
    navigation.hidden = state.total === 1;
    place.replaceChildren(h("b", {}, `Example ${state.position + 1} of ${state.total.toLocaleString()}`), " ", h("bdi.qa-muted.qa-small", {}, state.id));
    [previous.disabled, next.disabled] = [state.position === 0, state.position === state.total - 1];
    body?.close();
    body = createSides(state);
    holder.replaceChildren(body.element);
  });
  return () => body.close();
}

export default { render: renderAttention };
