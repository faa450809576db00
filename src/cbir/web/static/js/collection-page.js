// Browsing the whole collection.

import { queryThis } from "./actions.js";
import { ask } from "./api.js";
import { clamp, fill, h } from "./dom.js";
import { counted } from "./format.js";
import { pager, slice } from "./pager.js";
import { empty } from "./states.js";
import { opener } from "./thumbnail.js";

const PAGE = 180;

function tile(entry) {
  const name = h("bdi", { class: "name" }, entry.name);
  return h(
    "li",
    { style: { "--ratio": clamp(entry.width / entry.height, 0.6, 2.4) } },
    opener(entry, name),
    queryThis(entry),
  );
}

export function collectionPage() {
  const content = h("section", { class: "content" });

  async function show(parameters, signal) {
    const { total, entries } = await ask("entries", slice(parameters, PAGE), { signal });
    if (!total) {
      const advice = h("p", null, "Add some with ", h("code", null, "cbir index FOLDER"), ", then reload this page.");
      fill(content, empty("picture", "No pictures yet", advice));
      return {};
    }
    fill(
      content,
      h(
        "header",
        { class: "heading" },
        h("h1", null, counted(total, "picture")),
        h("p", { class: "hint" }, "Drop or paste a picture anywhere to find the ones like it."),
        pager(parameters, PAGE, total),
      ),
      h("ul", { class: "mosaic" }, entries.map(tile)),
      entries.length ? pager(parameters, PAGE, total) : empty("picture", "This page is past the end"),
    );
    return { entries };
  }

  return { title: "Collection", element: content, content, show };
}
