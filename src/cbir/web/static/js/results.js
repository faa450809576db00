// The ranked hits of a search or a sketch, with the marks that steer them.

import { markButtons, queryThis, toggleMark, whyButton } from "./actions.js";
import { abilities } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { counted, score } from "./format.js";
import { amend, changed, go } from "./route.js";
import { empty } from "./states.js";
import { opener, thumbnail } from "./thumbnail.js";

const STEP = 48;

/** Fills `container`, and returns what the dialogs need to know. */
export async function showResults(container, subject, parameters, signal) {
  const { method = "auto", region } = parameters;
  const takesMarks = method !== "copy";
  const [like, unlike] = takesMarks ? [parameters.like, parameters.unlike] : [[], []];
  const { max_k: most } = await abilities();
  const k = Math.min(parseInt(parameters.k) || STEP, most);

  const found = await subject.ask("query", { method, region, k, like, unlike }, signal);
  const hits = found.hits.filter((hit) => hit.id !== subject.id);
  const more = found.hits.length === k && k < most;
  const tally =
    method === "copy" ? counted(hits.length, "copy", "copies") : counted(hits.length, "best match", "best matches");
  const heading = h(
    "header",
    { class: "heading" },
    h("h1", { role: "status" }, tally),
    takesMarks && marks(like, unlike),
  );

  keepingPlaces(container, () =>
    fill(
      container,
      hits.length
        ? [
            heading,
            h(
              "ol",
              { class: "cards hits" },
              hits.map((hit) => card(hit, takesMarks)),
            ),
          ]
        : nothing(method),
      more && h("button", { class: "button more", onclick: () => amend(changed({ k: k + STEP })) }, "Show more"),
    ),
  );
  return { entries: hits, query: { subject, method, region, hasMarks: like.length + unlike.length > 0 } };
}

function nothing(method) {
  if (method !== "copy") return empty("search", "No matches", h("p", null, "The index holds no other pictures."));
  return empty("copies", "No copies found", h("p", null, "Only verified copies are listed. Auto finds lookalikes."));
}

function card(hit, takesMarks) {
  const remark = hit.placement?.changes.join(", ");
  const element = h(
    "li",
    { class: "card" },
    opener(hit, remark && h("span", { class: "chip" }, remark)),
    h(
      "p",
      { class: "caption" },
      h("bdi", { class: "name", title: hit.path ?? hit.id }, hit.name),
      h("span", { class: "score", title: `Score. Its similarity is ${score(hit.similarity)}.` }, score(hit.score)),
    ),
    h("div", { class: "actions" }, queryThis(hit, "quiet"), takesMarks && markButtons(hit), whyButton(hit)),
  );
  return Object.assign(element, { entryId: hit.id });
}

function marks(like, unlike) {
  if (!like.length && !unlike.length)
    return h("p", { class: "hint" }, "Mark hits as like or unlike to steer the ranking.");
  const marked = (mark) => (id) => {
    const label = `Remove this ${mark} mark`;
    const attributes = {
      class: `marked ${mark}`,
      "aria-label": label,
      title: label,
      onclick: () => toggleMark(mark, id),
    };
    return h("button", attributes, thumbnail({ id }), icon(mark));
  };
  const clear = h(
    "button",
    { class: "button quiet", onclick: () => go(changed({ like: [], unlike: [] })) },
    "Clear marks",
  );
  return h("div", { class: "marks" }, like.map(marked("like")), unlike.map(marked("unlike")), clear);
}

/** Runs `redraw`, then slides each card from its old place to its new one, and puts the focus back. */
function keepingPlaces(container, redraw) {
  const cards = () => [...container.querySelectorAll(".card")];
  const controls = (card) => [...card.querySelectorAll("a, button")];
  const before = new Map(cards().map((card) => [card.entryId, { card, box: card.getBoundingClientRect() }]));
  const focused = cards().find((card) => card.contains(document.activeElement));
  const position = cards().indexOf(focused);
  const control = focused && controls(focused).indexOf(document.activeElement);
  const wantedMore = container.contains(document.activeElement) && document.activeElement.matches(".more");

  redraw();

  const now = cards();
  const moves = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  for (const [card, box] of now.map((card) => [card, card.getBoundingClientRect()])) {
    const old = before.get(card.entryId);
    if (!old) continue;
    card.querySelector("img").replaceWith(old.card.querySelector("img"));
    const translate = [`${old.box.x - box.x}px ${old.box.y - box.y}px`, "0 0"];
    if (moves) card.animate({ translate }, { duration: 350, easing: "cubic-bezier(.2, .8, .2, 1)" });
  }
  // The focus keeps its rank, not its card, which an unlike mark sends far away.
  const heir = now[wantedMore ? before.size : position];
  if (heir) controls(heir)[control ?? 0]?.focus({ preventScroll: true });
}
