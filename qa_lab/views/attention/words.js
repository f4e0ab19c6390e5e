import { h } from "../panel/dom.js";

// A text whose words can be hovered, clicked, and reached with the arrow keys from a single tab stop, at first on word `stop`.
export function wordList(tag, { words, gaps }, link, stop = 0) {
  const spans = words.map((word, at) => h("span.qa-word", { tabIndex: at === stop ? 0 : -1, role: "button" }, word));
  const element = h(tag, { dir: "auto" }, gaps[0]);
  spans.forEach((span, at) => element.append(span, gaps[at + 1]));
  const wordOf = (event) => spans.indexOf(event.target);
  // Crossing the gap between two words changes nothing, or the text would flicker.
  element.onpointerover = (event) => wordOf(event) < 0 || link.point(wordOf(event), event.target);
  element.onpointerleave = () => link.point(-1);
  element.onclick = (event) => link.pin(wordOf(event));
  function stopAt(word) {
    spans[stop].tabIndex = -1;
    spans[(stop = word)].tabIndex = 0;
  }
  element.addEventListener("focusin", (event) => {
    if (wordOf(event) < 0) return;
    stopAt(wordOf(event));
    link.point(wordOf(event), event.target);
  });
  element.addEventListener("focusout", () => link.point(-1));
  element.onkeydown = (event) => {
    const forward = getComputedStyle(element).direction === "rtl" ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, ArrowDown: 10, ArrowUp: -10 }[event.key];
    if (wordOf(event) < 0) return;
    if (step) spans[Math.max(0, Math.min(wordOf(event) + step, spans.length - 1))].focus();
    else if (event.key === "Enter" || event.key === " ") link.pin(wordOf(event));
    else return;
    event.preventDefault();
  };
  return { element, spans, stopAt };
}
