// Numbers as words.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, singular, plural = `${singular}s`) =>
  `${number(count)} ${count === 1 ? singular : plural}`;

export const score = (value) => value.toFixed(3);

export const dimensions = ({ width, height }) => `${number(width)} × ${number(height)}`;

export function fileSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  while (bytes >= 999.5 && units.length > 1) {
    bytes /= 1000;
    units.shift();
  }
  return `${Number(bytes.toPrecision(3))} ${units[0]}`;
}
