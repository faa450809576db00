// The address holds all that is shown, as #/page?parameters, so links and the back button need nothing more.

import { decode, encode } from "./parameters.js";

export const NO_DIALOG = { view: null, why: null };

export function route() {
  const [, page, query] = location.hash.match(/^#?\/?(\w*)(.*)/);
  return { page: page || "collection", parameters: decode(query) };
}

export const link = (page, parameters = {}) => `#/${page}${encode(parameters)}`;

/** A link to what is shown now, with some parameters changed. */
export function changed(changes) {
  const { page, parameters } = route();
  return link(page, { ...parameters, ...changes });
}

/** A search for an entry or an upload, by the method in use. */
export function searchLink(subject) {
  const { page, parameters } = route();
  return link("search", { ...subject, method: page === "search" ? parameters.method : null });
}

export function go(address) {
  location.hash = address;
}

/** Like `go`, but leaves no step for the back button. */
export function amend(address) {
  history.replaceState(history.state, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Undoes the step that opened a dialog; one that came with the link has no such step. */
export function closeDialog() {
  if (history.state?.openedDialog) history.back();
  else amend(changed(NO_DIALOG));
}

/** Calls `show(isReturn)` now and whenever the address changes. */
export function follow(show) {
  let beneath = null;
  const arrive = () => {
    const isReturn = history.state !== null;
    if (!isReturn) history.replaceState({ openedDialog: beneath === changed(NO_DIALOG) }, "");
    beneath = changed({});
    show(isReturn);
  };
  addEventListener("hashchange", arrive);
  arrive();
}
