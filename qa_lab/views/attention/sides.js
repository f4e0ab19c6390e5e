import { h } from "../panel/dom.js";
import { heatColour } from "./heat.js";
import { createSide } from "./linked.js";

function legend([low, high], name = null) {
  const stops = Array.from({ length: 21 }, (_, step) => heatColour(low + ((high - low) * step) / 20, high));
  const number = (value) => String(Number(value.toPrecision(2)));
  return h("span.qa-legend.qa-figure.qa-muted", {}, name && h("b", {}, name), number(low), h("span", { style: `background:linear-gradient(to right,${stops})` }), number(high));
}

const CAPTIONS = {
  reliance: "Reliance is how much of the answer goes when a sentence, or a word of the question, is taken away. Orange parts work against it.",
  "where the answer's words come from": "",
};
const ATTENTION = "Attention shows where a model looked; it is not proof of why it answered.";

// The systems side by side, following one hovered or pinned word, one scroll and one zoom.
// `view` holds those last three by position in the text. Pass the same one again to keep them under another map.
export function createSides(state, view = {}) {
  const tooltip = h("div.qa-tip.qa-small", { role: "tooltip", dir: "ltr", hidden: true });
  let pointed = null;
  const same = (one, other) => one?.text === other?.text && one?.offset === other?.offset && one?.of === other?.of;
  const drawn = state.sides.filter((side) => side.values);
  const isShared = new Set(drawn.map(({ map, scale }) => `${map} ${scale}`)).size === 1;
  const show = () => sides.forEach((side) => side.show(view.pinned ?? pointed ?? sides.find((side) => side.opening)?.opening, Boolean(view.pinned)));
  const redraw = () => sides.forEach((side) => side.draw());
  function scroll(place, leader) {
    view.place = place;
    for (const { scroller } of sides) if (scroller !== leader) scroller.follow(place);
  }
  const sides = state.sides.map((side) => createSide(side, !isShared && side.values && legend(side.scale, side.map), {
    scroll,
    zoomed: (view.zoomed ??= {}),
    onZoom: redraw,
    point(focus) {
      pointed = focus;
      show();
    },
    pin(focus) {
      view.pinned = same(focus, view.pinned) ? null : focus;
      show();
    },
    tip(lines, left, top) {
      tooltip.hidden = !lines;
      if (!lines) return;
      tooltip.replaceChildren(...lines);
      const box = element.getBoundingClientRect();
      Object.assign(tooltip.style, { left: `${Math.max(0, Math.min(left - box.left, box.width - tooltip.offsetWidth))}px`, top: `${top - box.top + 6}px` });
    },
  }));
  const toGold = sides.find((side) => side.toGold)?.toGold;
  const golds = (state.golds ?? []).map((gold) => h("ins.qa-gold", { dir: "auto" }, gold));
  const [system, prediction] = state.table_answer ?? [];
  const element = h("div.qa-attention-body", {},
    h("div.qa-bar", {}, h("span.qa-muted.qa-small", {}, "Gold"),
      toGold ? h("button.qa-jump", { type: "button", title: "Go to the gold", onclick: toGold }, golds) : golds.length ? golds : state.golds ? "no answer" : "none was given",
      state.gold_absent && h("span.qa-chip", {}, "not in this text"), h("span.qa-grow"), isShared && legend(drawn[0].scale)),
    state.table_answer && h("div.qa-muted.qa-small.qa-other-answer", {}, "In the table, ", h("bdi", {}, system), " answers ",
      prediction ? h("q", { dir: "auto" }, prediction) : "nothing", ". That answer is not the one explained here."),
    h("div.qa-sides", {}, sides.map((side) => side.element)),
    h("div.qa-muted.qa-small", {}, ["Hover a word, or click to pin it.", ...new Set(state.sides.map(({ map }) => CAPTIONS[map] ?? ATTENTION))].join(" ")),
    tooltip);
  show();

  const resized = new ResizeObserver(() => {
    if (!element.clientWidth) return;
    if (view.place) scroll(view.place);
    else sides[0].toAnswers(sides.map((side) => side.answer));
    redraw();
  });
  resized.observe(element);
  const themed = new MutationObserver(redraw);
  themed.observe(document.body, { attributes: true });
  return { element, keys: sides[0].keys, close: () => [resized, themed].forEach((observer) => observer.disconnect()) };
}
