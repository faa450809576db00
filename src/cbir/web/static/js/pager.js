// Long lists come a page at a time, so their length costs the browser nothing.

import { clamp, h, iconButton } from "./dom.js";
import { number } from "./format.js";
import { changed, go } from "./route.js";

const pageOf = (parameters) => clamp(parseInt(parameters.p) || 1, 1, 1e9);

/** The API's `start` and `limit` for the page in the address. */
export const slice = (parameters, limit) => ({ start: (pageOf(parameters) - 1) * limit, limit });

export function pager(parameters, limit, total) {
  const [page, last] = [pageOf(parameters), Math.max(1, Math.ceil(total / limit))];
  if (last === 1 && page === 1) return null;
  const turnTo = (wanted) => go(changed({ p: clamp(wanted, 1, last) }));
  const onchange = ({ target }) => turnTo(parseInt(target.value) || page);
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages of this list" },
    iconButton("previous", "Previous page", () => turnTo(page - 1), { disabled: page === 1 }),
    h("input", { value: page, inputmode: "numeric", "aria-label": "Page", size: String(last).length, onchange }),
    h("span", null, `of ${number(last)}`),
    iconButton("next", "Next page", () => turnTo(page + 1), { disabled: page >= last }),
  );
}
