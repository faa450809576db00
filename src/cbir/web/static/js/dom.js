// Building elements. Strings only ever become text nodes, so no name or metadata can turn into markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a", {href, onclick}, "text", child)`. Attributes and children that are null, undefined or false are left out. */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const property of Object.entries(value)) element.style.setProperty(...property);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `static/icons.svg#${name}`);
  return svg;
}

export function iconButton(name, label, onclick, attributes) {
  return h(
    "button",
    { class: `icon-button ${name}`, "aria-label": label, title: label, onclick, ...attributes },
    icon(name),
  );
}

/** Radio buttons that look like one control. `labels` maps each value to its text; set `.value` to show a choice. */
export function choice(legend, labels, onchoose) {
  const options = Object.entries(labels).map(([value, label]) =>
    h("label", null, h("input", { type: "radio", name: legend, value, onchange: () => onchoose(value) }), label),
  );
  return {
    element: h("div", { class: "choice", role: "radiogroup", "aria-label": legend }, options),
    set value(value) {
      for (const { control } of options) control.checked = control.value === value;
    },
  };
}

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Where a pointer is on an element, in the whole units of a frame of `width` by `height`. */
export function pointOn(element, event, [width, height]) {
  const box = element.getBoundingClientRect();
  return [
    Math.round(width * clamp((event.clientX - box.left) / box.width, 0, 1)),
    Math.round(height * clamp((event.clientY - box.top) / box.height, 0, 1)),
  ];
}
