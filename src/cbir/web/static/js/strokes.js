// A sketch is a list of strokes, each {colour, width, points}: how it is painted, and how it is written in a link.

export const SIZE = [640, 480];
export const PAPER = "#ffffff";

const DIGITS = 36; // Two such digits hold any coordinate.
const pair = (value) => value.toString(DIGITS).padStart(2, "0");

export function encodeStrokes(strokes) {
  const written = ({ colour, width, points }) => colour.slice(1) + [width, ...points.flat()].map(pair).join("");
  return strokes.map(written).join("-") || null;
}

export function decodeStrokes(text = "") {
  return [...text.matchAll(/([\da-f]{6})([\da-z]{2})((?:[\da-z]{4})+)/g)].map(([, colour, width, points]) => ({
    colour: `#${colour}`,
    width: parseInt(width, DIGITS),
    points: points.match(/..../g).map((point) => point.match(/../g).map((value) => parseInt(value, DIGITS))),
  }));
}

export function paint(canvas, strokes) {
  const context = canvas.getContext("2d");
  Object.assign(context, { fillStyle: PAPER, lineCap: "round", lineJoin: "round" });
  context.fillRect(0, 0, ...SIZE);
  for (const { colour, width, points } of strokes) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.beginPath();
    context.moveTo(points[0][0] - 0.1, points[0][1]); // so that a lone point leaves a dot
    for (const point of points) context.lineTo(...point);
    context.stroke();
  }
}
