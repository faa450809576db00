// The query's picture, on which a box can be dragged, or moved with the arrow keys.

import { ARROWS, clamp, h, pointOn } from "./dom.js";

const LEAST_DRAG = 8; // in pixels of the screen; less is a click, which clears the box
const KEY_STEP = 1 / 20;

/** Calls `onchoose` with "left,top,right,bottom" in the subject's size, or null. Set `.region` to show one. */
export function regionPicker({ name, source, size }, onchoose) {
  const [width, height] = size;
  const frame = h("div", { class: "region", hidden: true });
  const element = h(
    "div",
    {
      class: "picker",
      style: { "--ratio": width / height },
      tabindex: 0,
      role: "application",
      "aria-label":
        "The query. Arrow keys move a box, with Shift they resize it, Enter searches it and Escape clears it.",
      onpointerdown: begin,
      onpointermove: drag,
      onpointerup: finish,
      onpointercancel: () => ((grip = null), show(chosen)),
      onkeydown: key,
    },
    h("img", { src: source, alt: name, draggable: "false" }),
    frame,
  );
  let [box, chosen, grip] = [null, null, null];

  function show(newBox) {
    box = newBox;
    frame.hidden = !box;
    if (!box) return;
    const [left, top, right, bottom] = box.map((edge, i) => (100 * edge) / size[i % 2]);
    frame.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  }

  function moved([left, top, right, bottom], across, down) {
    [across, down] = [clamp(across, -left, width - right), clamp(down, -top, height - bottom)];
    return [left + across, top + down, right + across, bottom + down];
  }

  function begin(event) {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    grip = { event, point: pointOn(element, event, size), held: event.target === frame && box };
  }

  function drag(event) {
    if (!grip) return;
    const [[x0, y0], [x, y]] = [grip.point, pointOn(element, event, size)];
    if (grip.held) show(moved(grip.held, x - x0, y - y0));
    else show([Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)]);
  }

  function finish(event) {
    if (!grip) return;
    drag(event);
    const reach = Math.min(Math.abs(event.clientX - grip.event.clientX), Math.abs(event.clientY - grip.event.clientY));
    if (!grip.held && (reach < LEAST_DRAG || box[0] === box[2] || box[1] === box[3])) show(null);
    grip = null;
    onchoose(box && box.join());
  }

  function key(event) {
    if (event.key === "Escape") show(null);
    if (event.key === "Escape" || event.key === "Enter") return onchoose(box && box.join());
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    if (!box) return show([width >> 2, height >> 2, width - (width >> 2), height - (height >> 2)]);
    const [across, down] = ARROWS[event.key].map((sign, i) => sign * Math.ceil(size[i] * KEY_STEP));
    const [left, top, right, bottom] = box;
    if (event.shiftKey)
      show([left, top, clamp(right + across, left + 1, width), clamp(bottom + down, top + 1, height)]);
    else show(moved(box, across, down));
  }

  return {
    element,
    set region(text) {
      show((chosen = text ? text.split(",").map(Number) : null));
    },
  };
}
