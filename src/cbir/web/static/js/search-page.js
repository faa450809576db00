// Searching by an entry or an upload.

import { abilities } from "./api.js";
import { choice, fill, h, icon } from "./dom.js";
import { choosePicture } from "./intake.js";
import { regionPicker } from "./region.js";
import { showResults } from "./results.js";
import { changed, go } from "./route.js";
import { empty } from "./states.js";
import { entrySubject, uploadSubject } from "./subjects.js";

const METHODS = {
  auto: ["Auto", "Colour, texture and outline, each weighted to suit the picture."],
  regions: ["Regions", "Regions of like colour, matched by their colours and shapes."],
  shape: ["Shape", "The silhouette of the largest object, whatever its colour or angle."],
  copy: ["Copy", "Verified copies only: resized, cropped, mirrored, turned or edited."],
  sketch: ["Sketch", "Reads the query as a drawing: an outline, or blobs of colour."],
  semantic: ["Semantic", "What the pictures show, as the index's neural encoder sees it."],
};

function invitation(title, text) {
  const button = h("button", { class: "button primary", onclick: choosePicture }, icon("upload"), "Choose a picture");
  return h("div", { class: "invitation" }, empty("picture", title, h("p", null, text), button));
}

function queryPanel(subject, methods) {
  const picker = regionPicker(subject, (region) => go(changed({ region })));
  const labels = Object.fromEntries(methods.map((name) => [name, METHODS[name]?.[0] ?? name]));
  const switcher = choice("Method", labels, (method) => go(changed({ method })));
  const description = h("p", { class: "hint" });
  const advice = h("p", { class: "hint" }, "Drag a box on it to search for one part.");
  const whole = h("button", { class: "button", onclick: () => go(changed({ region: null })) }, "Use the whole picture");
  return {
    parts: [
      picker.element,
      h("div", { class: "about" }, h("bdi", { class: "name", title: subject.name }, subject.name), advice, whole),
      h("div", { class: "method" }, h("h2", null, "Match by"), switcher.element, description),
    ],
    show({ method = "auto", region }) {
      picker.region = region;
      [advice.hidden, whole.hidden] = [Boolean(region), !region];
      switcher.value = method;
      description.textContent = METHODS[method]?.[1] ?? "";
    },
  };
}

export function searchPage() {
  const side = h("aside", { class: "side", "aria-label": "Query" });
  const content = h("section", { class: "content" });
  let current = null;

  async function take({ id, upload }, signal) {
    if (current && current.id === id && current.upload === upload) return;
    current = null;
    const subject = await (id ? entrySubject(id, signal) : upload && uploadSubject(upload, signal));
    const { methods } = await abilities();
    signal.throwIfAborted();
    if (subject) current = { id, upload, subject, panel: queryPanel(subject, methods) };
  }

  async function show(parameters, signal) {
    try {
      await take(parameters, signal);
    } finally {
      // Putting the same panel back would drop the focus.
      if (!signal.aborted && !side.contains(current?.panel.parts[0] ?? null)) fill(side, current?.panel.parts);
    }
    if (current) {
      current.panel.show(parameters);
      return showResults(content, current.subject, parameters, signal);
    }
    fill(
      content,
      parameters.upload
        ? invitation(
            "This search needs its picture",
            "Uploads are kept only in the browser that made them. Bring it again.",
          )
        : invitation("Search by picture", "Drop one anywhere on this page, paste it, or choose a file."),
    );
    return {};
  }

  return { title: "Search", element: h("div", { class: "split" }, side, content), content, show };
}
