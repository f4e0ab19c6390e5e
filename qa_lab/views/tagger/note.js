import { h, onEnter } from "../panel/dom.js";

// The box for a note. Enter or leaving the box saves it, and Escape cancels it.
export function createNote({ send, takeKeys, onCancel }) {
  const box = h("input.qa-grow", { placeholder: "Enter saves the note, and Escape cancels it", ariaLabel: "Note", dir: "auto" });
  const unsaved = new Map(); // by position: notes that the store refused, to be tried again
  let [position, seen] = [null, ""];
  const isBeingWritten = () => document.activeElement === box && box.value !== seen;

  async function save() {
    const request = { position, note: box.value, seen };
    unsaved.delete(position);
    seen = box.value;
    if (await send("note", request)) return;
    unsaved.set(request.position, request.note);
    if (position === request.position && !isBeingWritten()) box.value = request.note;
  }
  box.onblur = () => (box.value === seen ? onCancel() : save());
  onEnter(box, takeKeys);
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    unsaved.delete(position);
    box.value = seen;
  });

  function show(state) {
    if (isBeingWritten()) return;
    [position, seen] = [state.position, state.note ?? ""];
    box.value = unsaved.get(position) ?? seen;
    box.disabled = position === null;
  }
  return { box, show, isBeingWritten };
}
