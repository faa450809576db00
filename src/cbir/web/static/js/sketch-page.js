// Searching by a drawing. Its strokes are in the address, so a link carries the sketch itself.

import { fill, h } from "./dom.js";
import { sketchPad } from "./pad.js";
import { showResults } from "./results.js";
import { amend, changed, go, link } from "./route.js";
import { empty } from "./states.js";
import { decodeStrokes, encodeStrokes } from "./strokes.js";
import { byBody } from "./subjects.js";

export function sketchPage() {
  // A stroke is too small a step for the back button; clearing is one that people may want back.
  const pad = sketchPad((strokes) =>
    strokes.length ? amend(changed({ strokes: encodeStrokes(strokes) })) : go(link("sketch")),
  );
  const content = h("section", { class: "content" });

  async function show(parameters, signal) {
    const strokes = decodeStrokes(parameters.strokes);
    pad.strokes = strokes;
    if (strokes.length)
      return showResults(content, byBody(await pad.picture()), { ...parameters, method: "sketch" }, signal);
    const advice =
      "An outline finds objects of that shape, even with small gaps. Blobs of colour find photos so coloured.";
    fill(content, empty("pen", "Draw what you are looking for", h("p", null, advice)));
    return {};
  }

  const side = h("aside", { class: "side", "aria-label": "Sketch pad" }, pad.element);
  return { title: "Sketch", element: h("div", { class: "split roomy" }, side, content), content, show };
}
