import { h, interval, keyButton, percent } from "../panel/dom.js";

export const marked = (pieces) => pieces.map(([text, marks]) => h(["span", ...marks.map((mark) => `qa-${mark}`)].join("."), {}, text));
export const passageCount = (count) => `${count} passage${count === 1 ? "" : "s"}`;

function whatItRead({ reads_passage, fetched, passages }) {
  if (fetched === null) return !reads_passage && h("div.qa-muted.qa-small", {}, "It takes only the question, so edits to the passage don't reach it.");
  return h("details.qa-small.qa-fetched", {},
    h("summary.qa-muted", {}, `It fetched ${passageCount(fetched)} itself, so edits to the passage ${reads_passage ? "may not" : "don't"} reach it`),
    h("ol", {}, passages.map(([title, text]) => h("li", { dir: "auto" }, title ? [h("b", {}, title), " "] : null, text))),
    fetched > passages.length && h("div.qa-muted", {}, `${fetched - passages.length} more are not shown.`));
}

export function answerRow(answer, retry) {
  const { model, error, prediction, pieces, confidence, kind, verdict, was } = answer;
  const said = error
    ? [h("span.qa-no-answer", {}, `No answer: ${error}`), " ", keyButton("", "Try again", retry)]
    : [prediction ? h("b.qa-prediction", { dir: "auto" }, marked(pieces)) : "no answer", " ", h(`span.qa-chip.qa-kind-${kind}`, {}, kind),
      verdict ? h("span.qa-chip", {}, verdict) : null,
      was !== prediction && h("span.qa-muted.qa-small", {}, " was ", h("s", { dir: "auto" }, was || "no answer")), whatItRead(answer)];
  return h("div.qa-answer", {}, h("bdi.qa-muted", {}, model), h("div.qa-said", {}, said),
    confidence === null ? [h("span"), h("span")] : [interval(confidence), h("span.qa-figure.qa-muted", {}, `${percent(confidence)} sure`)]);
}
