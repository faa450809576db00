// Thumbnails. The stored preview comes at once; one that is shown much enlarged is then made again from its original.

import { address } from "./api.js";
import { h } from "./dom.js";
import { changed } from "./route.js";

const TOLERABLE_ENLARGEMENT = 1.25;
const FRAME = 4 / 3;
const SIDES = [384, 768];
const AT_ONCE = 2; // leaves the browser's other connections free for searches

const inView = new Set();
const entries = new WeakMap();
let working = 0;

const watcher = new IntersectionObserver((sightings) => {
  for (const { target, isIntersecting } of sightings) inView[isIntersecting ? "add" : "delete"](target);
  sharpenMore();
});

function sharpenMore() {
  for (const image of inView) {
    if (working === AT_ONCE) return;
    inView.delete(image);
    watcher.unobserve(image);
    const entry = entries.get(image);
    const scale = devicePixelRatio * Math.min(image.width / image.naturalWidth, image.height / image.naturalHeight);
    if (scale > TOLERABLE_ENLARGEMENT && entry.width > image.naturalWidth) sharpen(image, entry, scale);
  }
}

async function sharpen(image, { id }, scale) {
  const wanted = scale * Math.max(image.naturalWidth, image.naturalHeight);
  const sharp = h("img", { src: address("image", { id, size: SIDES.find((side) => side >= wanted) ?? SIDES.at(-1) }) });
  working++;
  await sharp.decode().then(
    () => (image.src = sharp.src),
    () => {},
  );
  working--;
  sharpenMore();
}

export function thumbnail(entry) {
  const image = h("img", { loading: "lazy", src: address("preview", { id: entry.id }), alt: "", draggable: "false" });
  entries.set(image, entry);
  if (entry.path) image.addEventListener("load", () => watcher.observe(image), { once: true });
  return image;
}

/** A thumbnail that opens the picture large. */
export function opener(entry, ...overlays) {
  // Thin bars round a picture that nearly fits its frame look worse than a slight crop.
  const fills = entry.width / entry.height > FRAME && entry.width / entry.height < 1.14 * FRAME;
  const attributes = {
    class: fills ? "thumbnail fills" : "thumbnail",
    href: changed({ view: entry.id, why: null }),
    "aria-label": entry.name,
  };
  return h("a", { ...attributes, draggable: "false" }, thumbnail(entry), overlays);
}
