// Changing the document. Whatever comes from a file or a plugin is set as text, never parsed as markup.

export const $ = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");

export function make(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

// Calls `draw` only if `data` has changed. A node that is replaced loses a click, the focus and the selection.
const lastDrawn = new WeakMap();
export function whenChanged(node, data, draw) {
  const key = JSON.stringify(data ?? null);
  if (lastDrawn.get(node) === key) return;
  lastDrawn.set(node, key);
  draw(node);
}

export const setChildren = (id, data, build) => whenChanged($(id), data, (node) => node.replaceChildren(...build()));
export const setText = (id, text) => setChildren(id, text, () => [text]);

export function setValue(control, value) {
  if (control.value !== value) control.value = value;
}

export function setTable(id, rows = [], hasHeadings = true) {
  const line = (cells, row) => make("tr", {}, ...cells.map((cell) => make(hasHeadings && !row ? "th" : "td", {}, cell)));
  setChildren(id, rows, () => rows.map(line));
}
