// Numbers as people read them.

const GROUPED = new Intl.NumberFormat("en-US");
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export function formatCount(number) {
  return GROUPED.format(number);
}

/** @param {number} count @param {string} noun */
export function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return part && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} weight @param {string} unit */
export function formatWeight(weight, unit) {
  if (unit !== "ns" || !weight) return COMPACT.format(weight);
  const units = ["ns", "µs", "ms", "s"];
  let step = 0;
  for (; weight >= 999.5 && step < units.length - 1; step++) weight /= 1000;
  return `${weight < 999.5 ? weight.toPrecision(3) : formatCount(Math.round(weight))} ${units[step]}`;
}

/** @param {number} weight @param {string} unit */
export function formatExact(weight, unit) {
  return `${formatCount(weight)} ${unit}`.trim();
}

/** @param {number} change */
function signOf(change) {
  return change < 0 ? "−" : change > 0 ? "+" : "";
}

/** @param {number} change @param {string} unit */
export function formatChange(change, unit) {
  return signOf(change) + formatWeight(Math.abs(change), unit);
}

/** @param {number} change @param {number} whole */
export function formatGrowth(change, whole) {
  const share = formatShare(Math.abs(change), whole);
  return share.startsWith("<") ? share : signOf(change) + share;
}
