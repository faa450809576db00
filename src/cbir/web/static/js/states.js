// What stands in for content: nothing yet, nothing found, or a failure.

import { h, icon } from "./dom.js";

export function empty(symbol, title, ...details) {
  return h("div", { class: "state" }, icon(symbol), h("h2", null, title), details);
}

export function failure(error, retry) {
  const state = empty("alert", "That did not work", h("p", null, error.message));
  state.append(h("button", { class: "button", onclick: retry }, "Try again"));
  state.classList.add("failure");
  state.setAttribute("role", "alert");
  return state;
}

export function skeleton() {
  const tiles = Array.from({ length: 18 }, () => h("div"));
  return h("div", { class: "cards skeleton", role: "status", "aria-label": "Loading" }, tiles);
}

let hiding;

export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(hiding);
  hiding = setTimeout(() => element.replaceChildren(), 6000);
}
