import { fillSelect, h, keyButton, onEnter } from "../panel/dom.js";

// Add, rename, merge or remove categories. Python may answer with a question, to be confirmed first.
export function createCategoryEditor(send) {
  const [name, definition, target] = ["New category", "Its definition", "New name, or a category to merge into"].map(
    (placeholder) => h("input.qa-grow", { placeholder, ariaLabel: placeholder }),
  );
  const source = h("select", { ariaLabel: "Category to rename" });
  const boxes = { add: [name, definition], rename: [target] };
  let question = null;

  async function request(action, values) {
    const typed = boxes[action].map((box) => box.value);
    if (!(await send(action, values)) || question) return;
    if (boxes[action].every((box, at) => box.value === typed[at])) boxes[action].forEach((box) => (box.value = ""));
  }
  function row(label, action, values, before = [], after = []) {
    const submit = () => request(action, values());
    boxes[action].forEach((box) => onEnter(box, submit));
    return h("div.qa-bar", {}, before, boxes[action], keyButton("", label, submit), after);
  }
  const [text, confirm] = [h("span.qa-grow"), keyButton("", "", () => request(question.action, question.values))];
  const asking = h("div.qa-bar.qa-confirm", { role: "alertdialog", ariaLabel: "Confirm" }, text, confirm, keyButton("", "Cancel", () => send("cancel")));
  const remove = keyButton("", "Remove", () => send("remove", { name: source.value }));
  const element = h("div.qa-editor", {},
    row("Add", "add", () => ({ name: name.value, definition: definition.value })),
    row("Rename or merge", "rename", () => ({ old: source.value, new: target.value }), source, remove),
    asking,
  );

  function show(state) {
    const names = state.categories.map(({ name }) => name);
    fillSelect(source, names.map((name) => [name, name]), names.includes(source.value) ? source.value : names[0]);
    question = state.question;
    [element.hidden, asking.hidden] = [Boolean(state.check), !question];
    if (!question) return;
    [text.textContent, confirm.textContent] = [question.text, question.label];
    asking.scrollIntoView({ block: "nearest" });
  }
  return { element, show };
}
