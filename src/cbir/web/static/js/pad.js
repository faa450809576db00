// The sketch pad and its tools.

import { ARROWS, choice, clamp, h, icon, pointOn } from "./dom.js";
import { PAPER, SIZE, paint } from "./strokes.js";

const INK = "#111111";
const PEN_WIDTH = 5;
const LEAST_MOVE = 3;
const KEY_STEP = 16;
const COLOURS = {
  Red: "#c8322b",
  Orange: "#e8832e",
  Yellow: "#ecc94b",
  Green: "#4c8a3a",
  Sky: "#86b8e6",
  Blue: "#28509e",
  Pink: "#d973a6",
  Sand: "#d2b48c",
  Brown: "#6b4428",
  Grey: "#8b8f96",
  Black: "#1c1c20",
};

/** Calls `ondraw(strokes)` after each change. Set `.strokes` to show some. */
export function sketchPad(ondraw) {
  let [strokes, stroke, tool, colour] = [[], null, "outline", COLOURS.Red];
  let nib = SIZE.map((side) => side / 2);

  const canvas = h("canvas", {
    width: SIZE[0],
    height: SIZE[1],
    tabindex: 0,
    role: "application",
    "aria-label": "The sketch. Arrow keys move the pen, and Space puts it down or lifts it.",
    onpointerdown: (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      nib = pointOn(canvas, event, SIZE);
      lower();
    },
    onpointermove: (event) => event.isPrimary && moveTo(pointOn(canvas, event, SIZE)),
    onpointerup: lift,
    onpointercancel: lift,
    onblur: lift,
    onkeydown: key,
  });
  const cursor = h("div", { class: "nib" });
  const tools = choice("Tool", { outline: "Outline", colour: "Colour", eraser: "Eraser" }, take);
  const brush = h("input", { type: "range", min: 16, max: 200, value: 90, "aria-label": "Brush size" });
  const swatches = Object.entries(COLOURS).map(([name, value]) =>
    h("button", {
      class: "swatch",
      value,
      style: { background: value },
      "aria-label": name,
      title: name,
      onclick: dip,
    }),
  );
  const mixer = h("input", {
    class: "swatch",
    type: "color",
    "aria-label": "Any colour",
    title: "Any colour",
    oninput: dip,
  });
  const undo = h("button", { class: "button", onclick: () => ondraw(strokes.slice(0, -1)) }, icon("undo"), "Undo");
  const clear = h("button", { class: "button", onclick: () => ondraw([]) }, "Clear");

  const width = () => (tool === "outline" ? PEN_WIDTH : brush.valueAsNumber);

  function take(newTool) {
    tools.value = tool = newTool;
    brush.disabled = tool === "outline";
    for (const swatch of swatches) swatch.ariaPressed = String(tool === "colour" && swatch.value === colour);
  }

  function dip({ target }) {
    colour = target.value;
    take("colour");
  }

  function lower() {
    stroke = { colour: { outline: INK, colour, eraser: PAPER }[tool], width: width(), points: [nib] };
    paint(canvas, [...strokes, stroke]);
  }

  function moveTo(point) {
    nib = point;
    const [x, y] = nib;
    Object.assign(cursor.style, {
      left: `${(100 * x) / SIZE[0]}%`,
      top: `${(100 * y) / SIZE[1]}%`,
      width: `${(100 * width()) / SIZE[0]}%`,
    });
    const last = stroke?.points.at(-1);
    if (!last || Math.hypot(x - last[0], y - last[1]) < LEAST_MOVE) return;
    stroke.points.push(nib);
    paint(canvas, [...strokes, stroke]);
  }

  function lift() {
    if (!stroke) return;
    [strokes, stroke] = [[...strokes, stroke], null];
    ondraw(strokes);
  }

  function key(event) {
    if (event.key === " ") (stroke ? lift : lower)();
    else if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo.click();
    else if (ARROWS[event.key])
      moveTo(nib.map((value, i) => clamp(value + KEY_STEP * ARROWS[event.key][i], 0, SIZE[i])));
    else return;
    event.preventDefault();
  }

  take(tool);
  moveTo(nib);
  return {
    element: h(
      "div",
      { class: "pad" },
      h("div", { class: "paper" }, canvas, cursor),
      tools.element,
      h("div", { class: "swatches", role: "group", "aria-label": "Colours" }, swatches, mixer),
      h("div", { class: "row" }, brush, undo, clear),
    ),
    set strokes(shown) {
      strokes = shown;
      undo.disabled = clear.disabled = !strokes.length;
      paint(canvas, stroke ? [...strokes, stroke] : strokes);
    },
    picture: () => new Promise((resolve) => canvas.toBlob(resolve)),
  };
}
