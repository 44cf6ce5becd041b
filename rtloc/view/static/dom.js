// Small helpers for the document. Text from a stream only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

/** A new element. Strings among `children` are text. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Leaves unchanged text alone, so that a screen reader announces it once. */
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Leaves unchanged children alone, so that text can be selected while the page stands still. */
export function fill(id, children) {
  const old = byId(id).children;
  const isSame = old.length === children.length && children.every((child, i) => child.isEqualNode(old[i]));
  if (!isSame) byId(id).replaceChildren(...children);
}

export function tint(element, colour) {
  element.style.setProperty("--colour", `var(${colour})`);
  return element;
}
