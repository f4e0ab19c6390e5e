import { h } from "../panel/dom.js";

// The box for a note. Enter or leaving the box saves it, and Escape cancels it. With notes first, Enter also moves on.
export function createNote({ send, takeKeys, scrollKeys, onCancel }) {
  const box = h("input.qa-grow", { ariaLabel: "Note", dir: "auto" });
  const warning = h("b.qa-unsaved", { hidden: true });
  const unsaved = new Map(); // by position: notes that the store refused
  let [position, seen, goesOn] = [null, "", false];
  const isBeingWritten = () => document.activeElement === box && box.value !== seen && box.value !== unsaved.get(position);

  async function save(go_on) {
    const request = { position, note: box.value, seen, go_on };
    unsaved.delete(position);
    seen = box.value;
    box.readOnly = go_on; // until the next row shows, anything typed would join this row's note
    const isSaved = await send("note", request);
    box.readOnly = false;
    if (isSaved) return;
    unsaved.set(request.position, request.note);
    if (position === request.position && !isBeingWritten()) [box.value, seen] = [request.note, request.seen];
    warn();
  }
  function warn() {
    warning.hidden = !unsaved.size;
    box.ariaInvalid = String(unsaved.has(position));
    warning.textContent = unsaved.has(position) ? "Not saved" : `Not saved: the note on ${[...unsaved.keys()].map((at) => at + 1).join(", ")}`;
  }
  box.onblur = () => (box.value === seen ? onCancel() : save(false));
  box.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && !event.repeat) goesOn ? save(true) : takeKeys();
    if (event.key === "Escape") (unsaved.delete(position), (box.value = seen), warn());
    if (Object.hasOwn(scrollKeys, event.key)) (event.preventDefault(), scrollKeys[event.key]());
  });

  function show(state) {
    goesOn = state.notes;
    box.placeholder = goesOn ? "What went wrong here? Enter saves it and moves on" : "Enter saves the note, and Escape cancels it";
    if (isBeingWritten()) return;
    [position, seen] = [state.position, state.note ?? ""];
    box.value = unsaved.get(position) ?? seen;
    box.disabled = position === null;
    warn();
  }
  return { box, warning, show, isBeingWritten };
}
