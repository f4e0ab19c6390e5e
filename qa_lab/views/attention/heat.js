export function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Float32Array(bytes.buffer);
}

// NaN stands for a part that could not be measured, and is grey.
export const UNMEASURED = "could not be measured";

// Opacity carries the value, so one scale serves light and dark themes. The root lifts faint weights into view.
export function heat(value, high) {
  if (Number.isNaN(value)) return [136, 136, 136, 0.5];
  const opacity = Math.sqrt(Math.min(Math.abs(value) / high, 1));
  return value < 0 ? [224, 112, 0, opacity] : [24, 132, 214, opacity];
}

export function heatColour(value, high, strength = 1) {
  const [red, green, blue, opacity] = heat(value, high);
  return `rgb(${red} ${green} ${blue} / ${(opacity * strength).toFixed(3)})`;
}

// A raw similarity can be negative, and then it means "unlike": ties are ranked by `highest`, and only colours by `largest`.
export const highest = (values) => values.reduce((best, value) => (value > best || Number.isNaN(best) ? value : best), NaN);
export const largest = (values) => values.reduce((best, value) => Math.max(best, Math.abs(value) || 0), 0);
export const formatValue = (value) => (Number.isNaN(value) ? UNMEASURED : value && Math.abs(value) < 0.001 ? value.toExponential(1) : value.toFixed(3));
