// Groups of copies, side by side.

import { ask } from "./api.js";
import { choice, fill, h, icon } from "./dom.js";
import { counted, dimensions, fileSize, score } from "./format.js";
import { pager, slice } from "./pager.js";
import { go, link } from "./route.js";
import { empty } from "./states.js";
import { opener } from "./thumbnail.js";

const PAGE = 30;
const SHOWN_OF_A_GROUP = 24;
const PROGRESS_INTERVAL = 500;

function member(hit, position) {
  const role = hit.identical
    ? "Identical file"
    : [`Similarity ${score(hit.similarity)}`, ...(hit.placement?.changes ?? [])].join(", ");
  const badge = position === 0 && h("span", { class: "chip keep" }, icon("check"), "Keep");
  const folder = hit.path?.slice(0, -hit.name.length);
  return h(
    "li",
    { class: position === 0 ? "card keeper" : "card" },
    opener(hit, badge),
    h("p", { class: "caption" }, h("bdi", { class: "name", title: hit.name }, hit.name)),
    h("p", { class: "sizes" }, dimensions(hit), hit.file_size !== null && ` · ${fileSize(hit.file_size)}`),
    h("p", { class: "hint" }, position === 0 ? "The copy to keep" : role),
    folder && h("p", { class: "hint folder", title: folder }, h("bdi", null, folder)),
  );
}

function group(hits) {
  const spare = hits.slice(1).reduce((sum, hit) => sum + hit.file_size, 0);
  const list = h("ul", { class: "cards" }, hits.slice(0, SHOWN_OF_A_GROUP).map(member));
  const showAll = ({ target }) => (fill(list, hits.map(member)), target.remove());
  return h(
    "article",
    { class: "group" },
    h(
      "h2",
      null,
      counted(hits.length, "copy", "copies"),
      spare > 0 && h("span", { class: "hint" }, `${fileSize(spare)} to spare`),
    ),
    list,
    hits.length > SHOWN_OF_A_GROUP && h("button", { class: "button more", onclick: showAll }, "Show all"),
  );
}

/** Shows how far a long search has come, until it ends. */
async function withProgress(content, edits, search) {
  const bar = h("progress", { "aria-label": "Progress" });
  const waiting = empty("copies", "Comparing the pictures", h("p", null, "A large collection takes a while."), bar);
  const timer = setInterval(async () => {
    if (!waiting.isConnected) fill(content, waiting);
    const { done, total } = await ask("duplicates/progress", { edits }).catch(() => ({}));
    if (total) bar.value = done / total;
  }, PROGRESS_INTERVAL);
  return search.finally(() => clearInterval(timer));
}

export function duplicatesPage() {
  const kinds = { same: "Same picture", edits: "Crops and edits too" };
  const kind = choice("What counts as a copy", kinds, (value) =>
    go(link("duplicates", { edits: value === "edits" || null })),
  );
  const tally = h("p", { class: "hint", role: "status" });
  const content = h("div", { class: "groups" });

  async function show(parameters, signal) {
    const edits = Boolean(parameters.edits);
    kind.value = edits ? "edits" : "same";
    fill(tally);
    const found = await withProgress(
      content,
      edits,
      ask("duplicates", { ...slice(parameters, PAGE), edits }, { signal }),
    );
    if (!found.total) {
      fill(content, empty("check", "No duplicates", h("p", null, "No picture in the index is a copy of another.")));
      return {};
    }
    const spare = counted(found.spare_copies, "spare copy", "spare copies");
    fill(
      tally,
      `${counted(found.total, "group")} with ${spare} (${fileSize(found.spare_bytes)}). Nothing is deleted here.`,
    );
    fill(content, found.groups.map(group), pager(parameters, PAGE, found.total));
    return { entries: found.groups.flat() };
  }

  const heading = h("header", { class: "heading" }, h("h1", null, "Duplicates"), tally, kind.element);
  return { title: "Duplicates", element: h("section", { class: "content" }, heading, content), content, show };
}
