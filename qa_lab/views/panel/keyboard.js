const isTyping = (element) => element.matches("input:not([type=checkbox]), select, textarea");

// While the focus is in `root`, keys go to it and not to the notebook. Escape leaves a box or menu, and then the widget.
export function holdKeyboard(root, keys) {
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
    event.preventDefault();
    // Only an arrow repeats when held, and no faster than the screen follows.
    if (!event.repeat || (event.key.startsWith("Arrow") && root.ariaBusy !== "true")) act();
  });
  // JupyterLab moves the focus to the cell on a click, unless the click stops here.
  root.addEventListener("mousedown", (event) => event.stopPropagation());
}
