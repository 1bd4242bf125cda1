// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Numbers and names, as people read them.

/** @typedef {import('./profile.js').Unit} Unit */

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
/** @type {[number, string][]} */
const BYTE_UNITS = [[2 ** 30, 'GiB'], [2 ** 20, 'MiB'], [2 ** 10, 'KiB'], [1, 'B']];

/**
 * @param {number} amount
 * @param {[number, string][]} units the largest first
 */
function unitFor(amount, units) {
  return units.find(([size]) => amount >= size) || units[units.length - 1];
}

/**
 * @param {number} amount
 * @param {Unit} unit
 */
export function spellWeight(amount, unit) {
  if (unit === 'count' || !amount)
    return WHOLE.format(amount);

  const [size, name] = unitFor(amount, unit === 'ns' ? TIME_UNITS : BYTE_UNITS);
  const scaled = amount / size;
  return `${size === 1 || scaled >= 100 ? WHOLE.format(scaled) : scaled.toPrecision(3)} ${name}`;
}

/**
 * A moment, with the digits that tell it from one a step away.
 * @param {number} time
 * @param {number} step
 * @param {number} duration of the profile, which picks the unit
 */
export function spellMoment(time, step, duration) {
  const [size, name] = unitFor(duration, TIME_UNITS);
  const digits = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);

  return `${(time / size).toFixed(Math.max(digits, 0))} ${name}`;
}

/**
 * The first of 1, 2, 5, 10, 20 and so on that is not below a number.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));

  return power * ([1, 2, 5].find(factor => power * factor >= least) || 10);
}

/**
 * Neither a little nor nearly all is rounded to look like none or all.
 * @param {number} part
 * @param {number} whole
 */
export function spellShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;

  if (percent > 0 && percent < 0.05)
    return '<0.1%';
  return percent < 100 ? `${Math.min(percent, 99.9).toFixed(1)}%` : '100%';
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} plural
 */
export function spellCount(count, noun, plural = `${noun}s`) {
  return `${WHOLE.format(count)} ${count === 1 ? noun : plural}`;
}

/**
 * Splits "block in Shop::Cart#total" into "block in Shop::", "Cart" and "#total". Where there is
 * little room, the last parts say the most.
 * @param {string} label
 */
export function splitLabel(label) {
  const parts = /^((?:[\w ()]+ in )?(?:\w+::)*)([A-Z]\w*)([#.].+)$/.exec(label);

  return parts ? parts.slice(1) : ['', '', label];
}

/** @param {string} path */
export function fileOf(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/**
 * Splits off what must stay in sight if a name is too long: the method, or the file.
 * @param {string} label
 */
export function splitName(label) {
  const tail = /^[^\s#]*\/[^\s/]+$/.test(label) ? `/${fileOf(label)}` : splitLabel(label)[2];

  return [label.slice(0, label.length - tail.length), tail];
}
