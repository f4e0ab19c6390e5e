import { h } from "./dom.js";

const PATIENCE_MS = 4000;
const RUN_ALL = "choose Run › Run All Cells. Everything that was saved before is kept.";
const KERNEL_BUSY = `Waiting for the kernel. What you did will be done, in order, once it is free. If it was restarted, ${RUN_ALL}`;
const KERNEL_GONE = `The kernel was restarted or shut down, so that was not saved or done. To go on, ${RUN_ALL}`;

// A message that floats at the top of the window, so that it is seen from anywhere in a tall widget.
function createAlert(label, onDismiss) {
  const text = h("span.qa-grow");
  const dismiss = h("button", { type: "button", ariaLabel: "Dismiss", onclick: () => (onDismiss(), say("")) }, "×");
  const element = h("div.qa-error.qa-alert", { role: "alert", popover: "manual" }, h("b", {}, label), text, dismiss);
  function say(message) {
    text.textContent = message;
    if (element.isConnected) element.togglePopover(Boolean(message));
  }
  return { element, say };
}

const isTyping = (element) => element.matches("input:not([type=checkbox]), select, textarea");

// While the focus is in `root`, keys go to it and not to the notebook. Escape leaves a box or menu, and then the widget.
function holdKeyboard(root, keys) {
  // JupyterLab tries its shortcuts on the focused element first, and stops only at one that has this mark.
  const suppressShortcuts = (element) => (element.dataset.lmSuppressShortcuts = "true");
  suppressShortcuts(root);
  root.addEventListener("focusin", (event) => suppressShortcuts(event.target));

  function leave() {
    root.closest(".jp-Cell")?.focus({ preventScroll: true });
    if (root.contains(document.activeElement)) document.activeElement.blur();
  }

  root.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.defaultPrevented || event.isComposing) return;
    if (event.key === "Escape") {
      event.preventDefault();
      return isTyping(event.target) ? root.focus({ preventScroll: true }) : leave();
    }
    const act = keys()[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!act || isTyping(event.target) || event.ctrlKey || event.metaKey || event.altKey) return;
    if ([" ", "Enter"].includes(event.key) && event.target.matches("button, summary, input")) return;
    event.preventDefault();
    // Only an arrow repeats when held, and no faster than the screen follows.
    if (!event.repeat || (event.key.startsWith("Arrow") && root.ariaBusy !== "true")) act(event);
  });
  // JupyterLab moves the focus to the cell on a click, unless the click stops here.
  root.addEventListener("mousedown", (event) => event.stopPropagation());
}

// The frame that every widget shares: it owns the keyboard while focused, and talks to Python.
export function createPanel(model, el, { name, label, keys = () => ({}), followsStore = false }) {
  const root = h(`div.qa.qa-panel.${name}.tex2jax_ignore.mathjax_ignore`, { tabIndex: 0, role: "group", ariaLabel: label });
  const takeKeys = () => root.focus({ preventScroll: true });
  const alert = createAlert(label, takeKeys);
  root.append(alert.element);
  el.append(root);
  holdKeyboard(root, keys);

  const unanswered = new Map(); // for each request, how to settle its promise
  const errors = new Set(); // kept until the user acts again, so that a later reply can't hide one
  let patience;

  // Requests go at once, and the kernel takes them in order. The screen may be behind by then, so each must name
  // what it acts on. The promise tells whether the action succeeded, once the reply has been drawn.
  function send(action, values = {}) {
    const request = Math.random(); // unique, though another tab may show the same widget
    try {
      model.send({ request, action, values });
    } catch {
      clearTimeout(patience);
      alert.say(KERNEL_GONE);
      return Promise.resolve(false);
    }
    if (!unanswered.size) {
      errors.clear();
      alert.say("");
      patience = setTimeout(() => alert.say(KERNEL_BUSY), PATIENCE_MS);
    }
    root.ariaBusy = "true";
    return new Promise((settle) => unanswered.set(request, settle));
  }

  // Another widget may have written to the tag store meanwhile. Nobody waits for this, so it fails quietly.
  function catchUp({ relatedTarget }) {
    if (unanswered.size || errors.size || root.contains(relatedTarget)) return;
    try {
      model.send({ request: null, action: "refresh", values: {} });
    } catch {}
  }
  if (followsStore) for (const entering of ["focusin", "pointerenter"]) root.addEventListener(entering, catchUp);

  function comeIntoView() {
    const laidOut = new ResizeObserver(() => {
      if (!root.offsetHeight) return;
      laidOut.disconnect();
      root.scrollIntoView({ block: "nearest" });
      takeKeys();
    });
    laidOut.observe(root);
  }

  // Draws only once every request is answered: an earlier state would undo what the user has since chosen or typed.
  function onState(draw) {
    function update() {
      const state = model.get("state");
      if (!unanswered.size) errors.clear();
      if (state.error) errors.add(state.error);
      // Replies come in order, so the reply to any earlier request was lost with the connection.
      for (const [request, settle] of unanswered) {
        if (!unanswered.has(state.request)) break;
        unanswered.delete(request);
        settle(request === state.request && !state.error);
      }
      if (unanswered.size) return;

      clearTimeout(patience);
      alert.say([...errors].join(" "));
      const hadFocus = root.contains(document.activeElement);
      draw(state);
      const focused = document.activeElement;
      if (hadFocus && (!root.contains(focused) || focused.disabled || focused.closest("[hidden]"))) takeKeys();
      if (state.summoned) comeIntoView();
      root.ariaBusy = String(unanswered.size > 0);
    }
    model.on("change:state", update);
    update();
  }
  return { root, send, onState, takeKeys };
}
