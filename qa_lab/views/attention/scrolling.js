// Scrolling by position in the text, which two models share even when their tokens and line breaks differ.
// A place is {offset, below}: a character, and how far it lies below the top of the box.
export function createScroller(box, onScroll) {
  const text = box.textContent.trimEnd();
  const nodes = [];
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  for (let start = 0; walker.nextNode(); start += walker.currentNode.length) nodes.push([start, walker.currentNode]);

  function below(offset) {
    const visible = offset + text.slice(offset).search(/\S/); // a line break has no box to measure
    const [start, node] = nodes.findLast(([start]) => start <= visible);
    const range = new Range();
    range.setStart(node, visible - start);
    range.setEnd(node, visible - start + 1);
    return range.getBoundingClientRect().top - box.getBoundingClientRect().top;
  }

  // The anchor slides down the box as it scrolls, so that both ends of the text line up too.
  function place() {
    const anchor = (box.clientHeight * box.scrollTop) / (box.scrollHeight - box.clientHeight || 1);
    let [low, high] = [0, text.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (below(middle) < anchor) low = middle + 1;
      else high = middle;
    }
    return { offset: low, below: below(low) };
  }

  let followedTo = 0; // following the other box fires a scroll event too, which must not be sent back
  box.addEventListener("scroll", () => {
    if (box.scrollTop === followedTo || !box.clientHeight) return;
    followedTo = null;
    onScroll(place());
  });

  function follow(place) {
    box.scrollTop += below(place.offset) - place.below;
    followedTo = box.scrollTop;
  }

  // The place that centres the first word, together with as many of the others as fit beside it.
  function around(words) {
    const tops = words.map((word) => word.offsetTop);
    let [high, low] = [tops[0], tops[0]];
    for (const top of tops) {
      if (Math.max(low, top) - Math.min(high, top) < box.clientHeight - 2 * words[0].offsetHeight) [high, low] = [Math.min(high, top), Math.max(low, top)];
    }
    const [offset] = nodes.find(([, node]) => words[0].compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) ?? [0];
    return { offset, below: tops[0] - (high + low + words[0].offsetHeight - box.clientHeight) / 2 };
  }
  return { follow, around };
}
