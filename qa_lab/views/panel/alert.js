import { h } from "./dom.js";

// A message that floats at the top of the window, so that it is seen from anywhere in a tall widget.
export function createAlert(label, onDismiss) {
  const text = h("span.qa-grow");
  const dismiss = h("button", { type: "button", ariaLabel: "Dismiss", onclick: () => (onDismiss(), say("")) }, "×");
  const element = h("div.qa-error.qa-alert", { role: "alert", popover: "manual" }, h("b", {}, label), text, dismiss);
  function say(message) {
    text.textContent = message;
    if (element.isConnected) element.togglePopover(Boolean(message));
  }
  return { element, say };
}
