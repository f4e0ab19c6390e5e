import { h, reveal } from "../panel/dom.js";

// The row on show. Each text in it that scrolls opens at its marks.
export function createCard() {
  const element = h("div.qa-shown");
  let shown;

  function toMarks() {
    for (const text of element.querySelectorAll(".qa-passage, .qa-written")) {
      text.tabIndex = 0;
      const [gold, prediction] = [".qa-gold", ".qa-prediction"].map((mark) => text.querySelector(mark));
      const together = gold && prediction && Math.abs(gold.offsetTop - prediction.offsetTop) < text.clientHeight - 50;
      reveal(text, together ? { offsetTop: (gold.offsetTop + prediction.offsetTop) / 2, offsetHeight: 20 } : (gold ?? prediction));
    }
  }
  function show({ card, review, noun }) {
    if (!card) element.replaceChildren(h("p.qa-muted", {}, review ? `You have marked no ${noun} as “${review}”.` : "There are no rows to show."));
    else if (card !== shown) {
      element.innerHTML = card; // escaped by its template
      toMarks();
    }
    shown = card;
  }
  return { element, show, toMarks };
}
