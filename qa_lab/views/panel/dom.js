// Strings only ever become text nodes here, so users' text can't turn into markup.
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...children.flat(2).filter((child) => child !== null && child !== false));
  return Object.assign(element, properties);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function keyButton(key, label, onclick) {
  return h("button", { onclick, type: "button" }, key ? h("kbd", {}, key) : null, label);
}

export function onEnter(input, act) {
  input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && act());
}

export function fillSelect(select, options, value) {
  const wanted = options.map(([value, label]) => h("option", { value }, label));
  const unchanged = wanted.length === select.length && wanted.every((option, at) => option.isEqualNode(select[at]));
  if (!unchanged) select.replaceChildren(...wanted); // which would close an open menu
  select.value = value;
}

// Each item is a button's properties and contents. Buttons are reused, as replacing one would lose its focus, or a click under way.
export function fillButtons(list, className, items) {
  while (list.children.length > items.length) list.lastChild.remove();
  items.forEach(([properties, contents], at) => {
    const button = list.children[at] ?? list.appendChild(h(`button.${className}`, { type: "button" }));
    Object.assign(button, properties).replaceChildren(...contents);
  });
}

export function interval(share, low, high) {
  const part = (name, from, to) => h(`span.${name}`, { style: `left:${100 * from}%;width:${100 * (to - from)}%` });
  return h("span.qa-interval", {}, share !== null && part("qa-fill", 0, share), Number.isFinite(low) && part("qa-whisker", low, high));
}

// Scroll a passage, but not the page, to a word in it.
export function reveal(passage, word) {
  if (word) passage.scrollTop = word.offsetTop - passage.clientHeight / 2 + word.offsetHeight / 2;
}
