// A modal dialog that the address opens and closes.

import { fill, h, iconButton } from "./dom.js";
import { closeDialog } from "./route.js";
import { failure } from "./states.js";

/** `render(id, shown, signal)` gives the body for an entry; `shown` is what the page beneath reports. */
export function dialog(kind, label, render) {
  const body = h("div", { class: "body" });
  const element = h(
    "dialog",
    {
      class: kind,
      "aria-label": label,
      oncancel: (event) => (event.preventDefault(), closeDialog()),
      onclick: ({ target }) => target === element && closeDialog(),
    },
    iconButton("close", "Close", closeDialog),
    body,
  );
  document.body.append(element);
  let work = new AbortController();

  async function show(id, shown) {
    work.abort();
    if (!id) return (element.close(), fill(body));
    const { signal } = (work = new AbortController());
    if (!element.open) element.showModal();
    body.ariaBusy = "true";
    const parts = await render(id, shown, signal).catch((error) => failure(error, () => show(id, shown)));
    if (signal.aborted) return;
    const focused = document.activeElement.ariaLabel;
    fill(body, parts).ariaBusy = "false";
    const controls = [...element.querySelectorAll("button:enabled")];
    (controls.find((control) => control.ariaLabel === focused) ?? controls[0]).focus();
  }

  return { element, show };
}
