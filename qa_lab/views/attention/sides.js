import { h } from "../panel/dom.js";
import { heatColour } from "./heat.js";
import { createSide } from "./linked.js";

function legend([low, high]) {
  const stops = Array.from({ length: 21 }, (_, step) => heatColour(low + ((high - low) * step) / 20, high));
  const number = (value) => String(Number(value.toPrecision(2)));
  return h("span.qa-legend.qa-figure.qa-muted", {}, number(low), h("span", { style: `background:linear-gradient(to right,${stops})` }), number(high));
}

// The models side by side, on one colour scale, following one hovered or pinned word.
export function createSides(state) {
  const tooltip = h("div.qa-tip.qa-small", { role: "tooltip", hidden: true });
  let [pinned, pointed] = [null, null];
  const same = (one, other) => one?.text === other?.text && one?.offset === other?.offset;
  const show = () => sides.forEach((side) => side.show(pinned ?? pointed ?? sides.find((side) => side.opening)?.opening, Boolean(pinned)));
  const sides = state.sides.map((side) => createSide(side, state, {
    point(focus) {
      pointed = focus;
      show();
    },
    pin(focus) {
      pinned = same(focus, pinned) ? null : focus;
      show();
    },
    tip(lines, left, top) {
      tooltip.hidden = !lines;
      if (!lines) return;
      tooltip.replaceChildren(...lines);
      const box = element.getBoundingClientRect();
      Object.assign(tooltip.style, { left: `${Math.min(left - box.left, box.width - tooltip.offsetWidth)}px`, top: `${top - box.top + 6}px` });
    },
  }));
  const golds = state.golds.map((gold) => h("ins.qa-gold", { dir: "auto" }, gold));
  const element = h("div.qa-attention-body", {},
    h("div.qa-bar", {}, h("span.qa-muted.qa-small", {}, "Gold"), golds.length ? golds : "no answer", h("span.qa-grow"), legend(state.scale)),
    h("div.qa-sides", {}, sides.map((side) => side.element)),
    h("div.qa-muted.qa-small", {}, "Hover a word, or click to pin it. Attention shows where a model looked; it is not proof of why it answered."),
    tooltip);
  show();

  const redraw = () => sides.forEach((side) => side.draw());
  const resized = new ResizeObserver(() => sides.forEach((side) => (side.toAnswer(), side.draw())));
  resized.observe(element);
  const themed = new MutationObserver(redraw);
  themed.observe(document.body, { attributes: true });
  return { element, close: () => [resized, themed].forEach((observer) => observer.disconnect()) };
}
