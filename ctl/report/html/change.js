// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How a weight has changed from one capture to another, and whether sampling alone explains that.

import { spellWeight } from './spell.js';

/**
 * @typedef {number[]} Change the weight before, which is scaled, and after
 * @typedef {import('./profile.js').Diff} Diff
 * @typedef {import('./profile.js').Unit} Unit
 */

/** How many reds and blues theme.css has. */
const CHANGE_STEPS = 4;

/**
 * This is diff_errors() of diff/noise.c, for the sums that only the page makes.
 * @param {Change} change
 * @param {Diff} diff
 */
export function isNoise(change, { quanta, limit }) {
  const [before, after] = change.map((weight, side) => weight / quanta[side]);
  const chance = quanta[1] / (quanta[0] + quanta[1]);
  const expected = (before + after) * chance;
  const deviance = 2 * ((before && before * Math.log(before / expected)) +
    (after && after * Math.log(after / (before + after - expected))));

  return change[0] === change[1] || deviance <= limit ** 2 ||
    Math.abs(before - expected) <= limit * Math.sqrt(expected * (1 - chance));
}

/**
 * A colour of theme.css, which is stronger the more of the weight is new or gone.
 * @param {Change} change
 * @param {Diff} diff
 */
export function shadeOfChange(change, diff) {
  const [before, after] = change;
  const step = Math.ceil(CHANGE_STEPS * Math.abs(after - before) / Math.max(before, after));

  return isNoise(change, diff) ? 'same' : `${after > before ? 'more' : 'less'}-${step}`;
}

/**
 * @param {Change} change
 * @param {Unit} unit
 */
export function spellDifference([before, after], unit) {
  const size = Math.round(Math.abs(after - before));

  return size ? `${after > before ? '+' : '−'}${spellWeight(size, unit)}` : '0';
}

/** @param {Change} change */
export function spellRatio([before, after]) {
  if (!before || !after)
    return after ? 'new' : before ? 'gone' : '';

  const percent = 100 * Math.abs(after - before) / before;
  if (percent >= 900)
    return `×${Math.round(after / before)}`;
  return `${after < before ? '−' : '+'}${percent.toFixed(percent < 10 ? 1 : 0)}%`;
}

/**
 * @param {Change} change
 * @param {import('./profile.js').ProfileEvent} event
 */
export function spellChange(change, { unit, diff }) {
  const [before, after] = change.map(weight => spellWeight(weight, unit));
  const doubt = diff && isNoise(change, diff) ? ', within noise' : '';

  return change[0] || change[1] ? `${before} → ${after}, ${spellRatio(change)}${doubt}` : '0';
}
