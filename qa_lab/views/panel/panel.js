import { h } from "./dom.js";

const PATIENCE_MS = 4000;

// The frame that every widget shares: it owns the keyboard while focused, and talks to Python.
export function createPanel(model, el, { name, label, keys = () => ({}) }) {
  const error = h("div.qa-error", { role: "alert", hidden: true });
  const root = h(`div.qa.qa-panel.${name}.tex2jax_ignore.mathjax_ignore`, { tabIndex: 0, role: "group", ariaLabel: label }, error);
  root.dataset.lmSuppressShortcuts = "true";
  el.append(root);
  const say = (message) => Object.assign(error, { textContent: message, hidden: !message });

  // One request at a time: a key pressed while the kernel is busy must not act on a screen nobody has seen.
  let waiting = null;
  function send(action, values = {}) {
    if (waiting) return false;
    root.ariaBusy = "true";
    waiting = setTimeout(() => say("The kernel hasn't answered, so that is not saved or done yet. If it was restarted, run this cell again."), PATIENCE_MS);
    model.send({ action, ...values });
    return true;
  }

  root.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    if (event.key === "Escape") {
      (typing ? root : (root.closest(".jp-Cell") ?? document.body)).focus({ preventScroll: true });
      if (!typing && root.contains(document.activeElement)) document.activeElement.blur();
    } else {
      const act = keys()[event.key.length === 1 ? event.key.toLowerCase() : event.key];
      if (!act || typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
      if (!event.repeat || event.key.startsWith("Arrow")) act();
    }
    event.preventDefault();
    event.stopPropagation();
  });
  // JupyterLab moves the focus to the cell on a click, unless the click stops here.
  root.addEventListener("mousedown", (event) => event.stopPropagation());

  function onState(draw) {
    function update() {
      clearTimeout(waiting);
      waiting = null;
      const state = model.get("state");
      const hadFocus = root.contains(document.activeElement);
      say(state.error);
      draw(state);
      if (hadFocus && (!root.contains(document.activeElement) || document.activeElement.disabled)) root.focus({ preventScroll: true });
      root.ariaBusy = "false";
    }
    model.on("change:state", update);
    update();
  }
  return { root, send, onState };
}
