// What can be done with a picture, on its card and in the viewer.

import { h, icon, iconButton } from "./dom.js";
import { changed, go, route, searchLink } from "./route.js";

export function queryThis({ id }, kind = "") {
  const attributes = { class: `button query-this ${kind}`, href: searchLink({ id }), "aria-keyshortcuts": "q" };
  return h("a", { ...attributes, title: "Query this (q)" }, icon("search"), h("span", null, "Query this"));
}

/** Sets or clears a mark, "like" or "unlike". */
export function toggleMark(mark, id) {
  const { parameters } = route();
  const marks = {
    like: parameters.like.filter((other) => other !== id),
    unlike: parameters.unlike.filter((other) => other !== id),
  };
  if (!parameters[mark].includes(id)) marks[mark].push(id);
  go(changed(marks));
}

export function markButtons({ id }) {
  return Object.entries({ like: "More like this", unlike: "Less like this" }).map(([mark, label]) =>
    iconButton(mark, label, () => toggleMark(mark, id), {
      title: `${label} (${mark[0]})`,
      "aria-keyshortcuts": mark[0],
      "aria-pressed": String(route().parameters[mark].includes(id)),
    }),
  );
}

export function whyButton({ id }) {
  const attributes = { title: "Why this match? (w)", "aria-keyshortcuts": "w" };
  return iconButton("why", "Why this match?", () => go(changed({ why: id })), attributes);
}
