import { revealEvidence } from "../cards/evidence.js";
import { h } from "../panel/dom.js";

const LINE_PX = 44;

// The row on show, which the keys scroll.
export function createCard() {
  const element = h("div.qa-shown", { tabIndex: -1 });
  let shown;
  revealEvidence(element);
  // Passages that stand beside an answer's claims have a scroller of their own.
  const scroll = (pixels) => [element, ...element.querySelectorAll(".qa-passage")].forEach((box) => box.scrollBy(0, pixels));
  const page = (pages) => scroll(pages * (element.clientHeight - LINE_PX));
  const pageKeys = { PageUp: () => page(-1), PageDown: () => page(1) };
  const scrollKeys = { ...pageKeys, ArrowUp: () => scroll(-LINE_PX), ArrowDown: () => scroll(LINE_PX) };
  const unfold = () => element.querySelectorAll("details").forEach((fold) => (fold.open = true));

  function show(card, otherwise = "") {
    if (!card) element.replaceChildren(h("p.qa-muted", {}, otherwise));
    else if (card !== shown) Object.assign(element, { innerHTML: card, scrollTop: 0 }); // escaped by its template
    shown = card;
  }
  return { element, show, page, pageKeys, scrollKeys, unfold };
}
