const LEAST_ROOM_PX = 100;

// A card's own styles light a sentence's evidence. This brings it into view, and leaves the sentence where it is.
export function revealEvidence(root) {
  function reveal({ target }) {
    const claim = target.closest(".qa-claim");
    const lit = claim?.closest("section").querySelectorAll(`[data-for~="${claim.dataset.claim}"]`);
    if (!lit?.length) return;
    const box = lit[0].closest(".qa-passage");
    box.style.maxHeight = "";
    const top = box.getBoundingClientRect().top;
    const room = Math.max(Math.min(innerHeight - 30, root.getBoundingClientRect().bottom) - top, LEAST_ROOM_PX);
    if (room < box.offsetHeight) box.style.maxHeight = `${room}px`;
    const [first, last] = [lit[0], lit[lit.length - 1]].map((each) => each.getBoundingClientRect());
    const frame = box.getBoundingClientRect();
    if (first.top < frame.top || last.bottom > frame.bottom) box.scrollTop += first.top - frame.top - 24;
  }
  for (const entering of ["pointerover", "focusin"]) root.addEventListener(entering, reveal);
}
