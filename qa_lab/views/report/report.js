import { h } from "../panel/dom.js";
import { createSides } from "../attention/sides.js";
import { revealEvidence } from "../cards/evidence.js";

const PAGE_SIZE = 10;
const examplesBox = document.querySelector(".qa-report-examples");

async function unzipped(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function attentionFold(state) {
  const fold = h("details.qa-attention-fold", {}, h("summary", {}, `Heatmap of ${state.sides[0].name}: ${state.sides[0].map}`));
  fold.addEventListener("toggle", () => fold.append(createSides(state).element), { once: true });
  return fold;
}

// The search reads users' own text, and none of a card's labels, which would match every card.
function searchable(html) {
  const card = h("template", { innerHTML: html }).content;
  for (const label of card.querySelectorAll(".qa-gap > summary, [dir=auto] .qa-muted, .qa-tag .qa-muted")) label.remove();
  const texts = card.querySelectorAll("[dir=auto], .qa-label, .qa-tag, .qa-card > .qa-muted > bdi");
  return Array.from(texts, (text) => text.textContent).join("\n").toLowerCase();
}

function browse({ cards, attention, selections }) {
  const menu = (group) => h("optgroup", { label: group }, selections.flatMap((selection, value) =>
    selection.group === group ? h("option", { value }, selection.label) : []));
  const filter = h("select", { ariaLabel: "Filter", onchange: refilter }, [...new Set(selections.map(({ group }) => group))].map(menu));
  const search = h("input.qa-grow", { type: "search", ariaLabel: "Search", placeholder: "Search the examples", oninput: refilter });
  const [count, list] = [h("span.qa-muted.qa-matches", { role: "status" }), h("div")];
  const more = h("button", { type: "button", onclick: showMore }, "Show more");
  const texts = [];
  let matching;

  // Python rendered each card, and escaped the users' text in it.
  function cardAt(at) {
    const card = h("div", { innerHTML: cards[at] }).firstElementChild;
    if (attention[at]) card.append(attentionFold(attention[at]));
    return card;
  }
  function showMore() {
    list.append(...matching.slice(list.children.length, list.children.length + PAGE_SIZE).map(cardAt));
    more.hidden = list.children.length === matching.length;
  }
  function refilter() {
    const [selection, wanted] = [selections[filter.value], search.value.trim().toLowerCase()];
    matching = selection.cards.filter((at) => !wanted || (texts[at] ??= searchable(cards[at])).includes(wanted));
    const [found, held, total] = [matching.length, selection.cards.length, selection.total].map((n) => n.toLocaleString("en"));
    count.textContent = `${wanted ? `${found} found in ` : ""}${held}${held === total ? "" : ` of ${total}`} ${examplesBox.dataset.unit}${total === "1" ? "" : "s"}`;
    list.replaceChildren();
    showMore();
    if (examplesBox.getBoundingClientRect().top < 0) examplesBox.scrollIntoView();
  }

  for (const link of document.querySelectorAll("a[data-selection]")) {
    link.addEventListener("click", () => {
      [filter.value, search.value] = [link.dataset.selection, ""];
      refilter();
    });
  }
  examplesBox.replaceChildren(h("div.qa-bar", {}, filter, search, count), list, more);
  refilter();
}

// JupyterLab's viewer gives the page another base address, so following a link would leave the page.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    if (!document.querySelector("base")) return;
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  });
}

revealEvidence(examplesBox);
unzipped(document.querySelector(".qa-data").textContent).then(browse);
