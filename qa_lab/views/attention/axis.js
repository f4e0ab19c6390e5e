const [FEWEST_TOKENS, LABEL_GAP] = [8, 13];

// The part of an axis that is in view, measured in tokens.
export class Axis {
  // `starts` are the tokens' offsets in their text.
  constructor({ words, starts }) {
    Object.assign(this, { count: words.length, first: 0, span: words.length, edges: [] });
    // Pieces of one character share an offset, so edges are nudged apart.
    for (const edge of [...starts, starts.at(-1) + words.at(-1)?.length]) this.edges.push(Math.max(edge, (this.edges.at(-1) ?? -1) + 0.001));
  }
  // The view as offsets in the text, which mean the same to a model with other tokens. Null is the whole axis.
  get stretch() {
    const offset = (token, whole = Math.min(Math.floor(token), this.count - 1)) => this.edges[whole] + (token - whole) * (this.edges[whole + 1] - this.edges[whole]);
    return this.span < this.count ? [offset(this.first), offset(this.first + this.span)] : null;
  }
  set stretch(offsets) {
    const [first, last] = offsets?.map((offset) => this.tokenAt(offset)) ?? [0, this.count];
    this.show(first, last - first);
  }
  tokenAt(offset) {
    const next = this.edges.findIndex((edge) => edge > offset);
    if (next <= 0) return next ? this.count : 0;
    return next - (this.edges[next] - offset) / (this.edges[next] - this.edges[next - 1]);
  }
  show(first, span = this.span) {
    this.span = Math.min(this.count, Math.max(FEWEST_TOKENS, span));
    this.first = Math.max(0, Math.min(first, this.count - this.span));
  }
  zoom(factor, anchor) {
    const span = Math.max(FEWEST_TOKENS, this.span / factor);
    this.show(this.first + (this.span - span) * anchor, span);
  }
  // Near enough to the token for every label to fit in `length` pixels.
  centre(token, length) {
    const span = Math.floor(length / (LABEL_GAP + 2));
    this.show(token - span / 2, span);
  }
  at = (share) => Math.min(this.count - 1, Math.floor(this.first + share * this.span));
  place = (token, length) => ((token - this.first) / this.span) * length;
  // Labels never overlap or shrink: when not all fit, the most important tokens get them.
  labelled(length, importance) {
    const tokens = [];
    for (let token = Math.round(this.first); token < Math.round(this.first + this.span); token++) tokens.push(token);
    const gap = (LABEL_GAP * this.span) / length;
    const kept = [];
    for (const token of tokens.sort((a, b) => importance(b) - importance(a))) {
      if (kept.every((other) => Math.abs(other - token) >= gap)) kept.push(token);
    }
    return kept;
  }
}
