import { h } from "../panel/dom.js";

const LINE_PX = 44;

// The row on show, in the one scroller that the keys move.
export function createCard() {
  const element = h("div.qa-shown", { tabIndex: -1 });
  let shown;
  const page = (pages) => element.scrollBy(0, pages * (element.clientHeight - LINE_PX));
  const pageKeys = { PageUp: () => page(-1), PageDown: () => page(1) };
  const scrollKeys = { ...pageKeys, ArrowUp: () => element.scrollBy(0, -LINE_PX), ArrowDown: () => element.scrollBy(0, LINE_PX) };
  const unfold = () => element.querySelectorAll("details").forEach((fold) => (fold.open = true));

  function show(card, otherwise = "") {
    if (!card) element.replaceChildren(h("p.qa-muted", {}, otherwise));
    else if (card !== shown) Object.assign(element, { innerHTML: card, scrollTop: 0 }); // escaped by its template
    shown = card;
  }
  return { element, show, page, pageKeys, scrollKeys, unfold };
}
