// The keyboard in a grid: arrows move between thumbnails, and a letter presses the button that names it as its shortcut.

import { ARROWS } from "./dom.js";

function centre(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: left + width / 2, y: top + height / 2, height };
}

function neighbour(thumbnails, from, [across, down]) {
  if (across) return thumbnails[thumbnails.indexOf(from) + across];
  const here = centre(from);
  const beyond = thumbnails
    .map((element) => ({ element, ...centre(element) }))
    .filter(({ y }) => (y - here.y) * down > here.height / 2);
  const distance = ({ x, y }) => Math.abs(x - here.x) + 10 * Math.abs(y - here.y);
  return beyond.sort((a, b) => distance(a) - distance(b))[0]?.element;
}

/** Presses the control within `scope` whose `aria-keyshortcuts` is the key. */
export function pressShortcut(scope, event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...scope.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.ariaKeyShortcuts === event.key);
  if (control) event.preventDefault();
  control?.click();
}

export function onGridKey(event) {
  const item = event.target.closest("li");
  if (!item?.querySelector(".thumbnail")) return;
  if (!ARROWS[event.key] || event.altKey || event.metaKey) return pressShortcut(item, event);
  event.preventDefault();
  const thumbnails = [...event.currentTarget.querySelectorAll(".thumbnail")];
  neighbour(thumbnails, item.querySelector(".thumbnail"), ARROWS[event.key])?.focus();
}
