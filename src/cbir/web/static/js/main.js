// Shows what the address asks for. A page has a `title`, an `element`, the `content` within it that loads, and
// `show(parameters, signal)`, which resolves to what the dialogs need: its `entries`, and its `query` if it has one.

import { collectionPage } from "./collection-page.js";
import { fill } from "./dom.js";
import { duplicatesPage } from "./duplicates-page.js";
import { acceptPictures } from "./intake.js";
import { onGridKey } from "./keys.js";
import { NO_DIALOG, changed, follow, link, route } from "./route.js";
import { searchPage } from "./search-page.js";
import { sketchPage } from "./sketch-page.js";
import { failure, skeleton } from "./states.js";
import { viewer } from "./viewer.js";
import { why } from "./why.js";

const main = document.querySelector("main");
const pages = new Map(
  Object.entries({
    collection: collectionPage(),
    search: searchPage(),
    sketch: sketchPage(),
    duplicates: duplicatesPage(),
  }),
);
const scrolls = new Map();
let now = { address: null, place: null, work: new AbortController(), shown: Promise.resolve({}) };

function enter(name, page) {
  fill(page.content, skeleton());
  fill(main, page.element);
  document.title = `${page.title} · cbir`;
  for (const tab of document.querySelectorAll(".bar nav a")) tab.ariaCurrent = tab.hash === link(name) ? "page" : null;
}

async function load(page, parameters, signal) {
  page.content.ariaBusy = "true";
  try {
    return await page.show(parameters, signal);
  } catch (error) {
    if (!signal.aborted)
      fill(
        page.content,
        failure(error, () => show({ again: true })),
      );
    return {};
  } finally {
    if (!signal.aborted) page.content.ariaBusy = "false";
  }
}

function focusContent() {
  const target = main.querySelector(".thumbnail") ?? main.querySelector("button, [tabindex]");
  target?.focus({ preventScroll: true });
}

async function show({ isReturn = false, again = false }) {
  const { page: name, parameters } = route();
  const page = pages.get(name) ?? pages.get("collection");
  const address = changed(NO_DIALOG);
  // Marks, methods and regions redraw a page in place; another list starts at its top, or where it was left.
  const place = link(name, { id: parameters.id, upload: parameters.upload, p: parameters.p });
  const hasMoved = place !== now.place;

  if (address !== now.address || again) {
    now.work.abort();
    scrolls.set(now.place, scrollY);
    if (!page.element.isConnected) enter(name, page);
    const work = new AbortController();
    now = { address, place, work, shown: load(page, parameters, work.signal) };
  }
  if (!parameters.view) viewer.show(null);
  if (!parameters.why) why.show(null);

  const { work } = now;
  const shown = await now.shown;
  if (work.signal.aborted) return;
  if (hasMoved) {
    scrollTo(0, (isReturn && scrolls.get(place)) || 0);
    if (byKeyboard && document.activeElement === document.body) focusContent();
  }
  viewer.show(route().parameters.view, shown);
  why.show(route().parameters.why, shown);
}

let byKeyboard = false;
addEventListener("keydown", () => (byKeyboard = true), { capture: true });
addEventListener("pointerdown", () => (byKeyboard = false), { capture: true });
main.addEventListener("keydown", onGridKey);
document.getElementById("skip").addEventListener("click", focusContent);
history.scrollRestoration = "manual";
acceptPictures();
follow((isReturn) => show({ isReturn }));
