// Elements are built from nodes and text, never from markup, so that a name stays text.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const copyOf = (id) => document.getElementById(id).content.cloneNode(true);

// Isolated, so that a right-to-left name does not reorder the words round it.
export const named = (subject) => h("bdi", {}, subject);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const partTitle = (part) =>
  sentence(part.replace(":cropped", "").replace(".", ", ").replaceAll("_", " "));

// Resolves to the value of the button that closed the dialog, or "" for Escape.
export function asked(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
