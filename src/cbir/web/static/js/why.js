// "Why this match?". The server makes the drawings, which are those of `cbir explain`; this lays them out.

import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { score } from "./format.js";

const figure = ({ caption, image }) =>
  h("figure", null, h("img", { src: image, alt: "" }), h("figcaption", null, caption));

function bar({ label, detail, share, images }) {
  return h(
    "li",
    null,
    images.map((src) => h("img", { src, alt: "" })),
    h(
      "div",
      null,
      h("p", null, label),
      h("p", { class: "hint" }, detail),
      h("progress", { value: share, "aria-hidden": "true" }),
    ),
  );
}

function section({ title, note, panels, bars }) {
  return h(
    "section",
    null,
    h("h3", null, title),
    h("p", { class: "hint" }, note),
    panels.length > 0 && h("div", { class: "panels", style: { "--count": panels.length } }, panels.map(figure)),
    bars.length > 0 && h("ul", { class: "bars" }, bars.map(bar)),
  );
}

function reranking(hit, { hasMarks }) {
  if (!hit || score(hit.score) === score(hit.similarity)) return null;
  const cause = hasMarks ? "your marks" : "its neighbours among the other hits";
  return ` It was ranked by a score of ${score(hit.score)}, not by its similarity alone, because of ${cause}.`;
}

async function render(id, { entries, query }, signal) {
  if (!query) throw new Error("There is no search to explain.");
  const { subject, method, region } = query;
  const found = await subject.ask("explain", { hit: id, method, region }, signal);
  const hit = entries.find((entry) => entry.id === id);
  return [
    h(
      "header",
      null,
      h("h2", null, "Why this match?"),
      h(
        "p",
        { class: "hint" },
        hit && [h("bdi", null, hit.name), " · "],
        `Similarity ${score(found.similarity)} by ${found.method}`,
      ),
    ),
    h("p", { class: "summary" }, found.summary, reranking(hit, query)),
    found.sections.map(section),
  ];
}

export const why = dialog("reasons", "Why this match?", render);
