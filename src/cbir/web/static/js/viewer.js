// One picture, large, with its facts.

import { queryThis } from "./actions.js";
import { address, ask } from "./api.js";
import { dialog } from "./dialog.js";
import { h, icon, iconButton } from "./dom.js";
import { dimensions, fileSize, number, score } from "./format.js";
import { pressShortcut } from "./keys.js";
import { amend, changed, go } from "./route.js";

const SIDES = [1024, 2048, 4096];
const LEAST_SWIPE = 60;

function picture(entry) {
  const wanted = Math.max(innerWidth, innerHeight) * devicePixelRatio;
  const size = SIDES.find((side) => side >= wanted) ?? SIDES.at(-1);
  return h(
    "div",
    { class: "large", style: { "--ratio": entry.width / entry.height, "--width": `${entry.width}px` } },
    h("img", { src: address("preview", { id: entry.id }), alt: "" }),
    h("img", { src: address("image", { id: entry.id, size }), alt: entry.name, draggable: "false" }),
  );
}

function facts(rows) {
  const row = ([name, value]) => h("div", null, h("dt", null, name), h("dd", null, h("bdi", null, value)));
  return h("dl", null, rows.filter(([, value]) => value !== null).map(row));
}

function details(entry, isHit) {
  const asText = ([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)];
  const metadata = Object.entries(entry.metadata).map(asText);
  const why = { class: "button", "aria-keyshortcuts": "w", onclick: () => go(changed({ view: null, why: entry.id })) };
  return h(
    "div",
    { class: "details" },
    h("h2", null, h("bdi", null, entry.name)),
    h("div", { class: "row" }, queryThis(entry, "primary"), isHit && h("button", why, icon("why"), "Why this match?")),
    facts([
      ["Score", isHit ? score(entry.score) : null],
      ["Similarity", isHit ? score(entry.similarity) : null],
      ["Size", dimensions(entry)],
      ["File", entry.file_size === null ? null : fileSize(entry.file_size)],
      ["Path", entry.path],
      ["Id", entry.id],
    ]),
    metadata.length > 0 && [h("h3", null, "Metadata"), facts(metadata)],
  );
}

async function render(id, { entries = [], query }, signal) {
  const position = entries.findIndex((entry) => entry.id === id);
  const entry = entries[position] ?? (await ask("entry", { id }, { signal }));
  const step = (name, label, key, other) =>
    iconButton(name, label, () => amend(changed({ view: other.id })), { disabled: !other, "aria-keyshortcuts": key });
  const previous = step("previous", "Previous picture", "ArrowLeft", entries[position - 1]);
  const next = step("next", "Next picture", "ArrowRight", position >= 0 && entries[position + 1]);

  let touched = 0;
  const swipes = {
    onpointerdown: ({ clientX }) => (touched = clientX),
    onpointerup: ({ clientX }) =>
      Math.abs(clientX - touched) > LEAST_SWIPE && (clientX > touched ? previous : next).click(),
  };
  const place = position >= 0 && h("p", { class: "place" }, `${number(position + 1)} of ${number(entries.length)}`);
  return [
    h("div", { class: "stage", ...swipes }, picture(entry), previous, next, place),
    details(entry, query && position >= 0),
  ];
}

export const viewer = dialog("viewer", "Picture", render);
viewer.element.addEventListener("keydown", (event) => pressShortcut(viewer.element, event));
