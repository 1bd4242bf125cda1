// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The table's figures: one event's weights, objects beside bytes, or the changes of a diff.

import { isNoise, spellChange, spellDifference, spellRatio } from './change.js';
import { element } from './dom.js';
import { spellShare, spellWeight } from './spell.js';

/**
 * @typedef {import('./profile.js').ProfileEvent} ProfileEvent
 * @typedef {import('./profile.js').Unit} Unit
 * @typedef {import('./tallies.js').Sums} Sums
 *
 * @typedef {object} Column
 * @property {string} name by which the state says what the table is sorted by
 * @property {string} heading
 * @property {string} shape classes of page.css
 * @property {Float64Array} ranks by the index of a row; the highest comes first
 * @property {(index: number) => HTMLElement} cell
 */

/** @type {[keyof Sums, string][]} */
const PARTS = [['self', 'Self'], ['total', 'Total']];

/**
 * A weight, with its share as a number and as a bar.
 * @param {number} weight
 * @param {number} whole
 * @param {Unit} unit
 */
export function weightCell(weight, whole, unit) {
  const cell = element('span', 'weight', element('span', 'faint', spellWeight(weight, unit)),
    element('span', '', spellShare(weight, whole)));

  cell.style.setProperty('--share', `${100 * weight / whole}%`);
  return cell;
}

/**
 * @param {import('./change.js').Change} change
 * @param {ProfileEvent} event
 */
function changeCell(change, event) {
  const [before, after] = change;
  const kind = event.diff && isNoise(change, event.diff) ? 'noise' :
    after > before ? 'more' : 'less';
  const mark = kind === 'noise' && before !== after ? '~ ' : '';
  const cell = element('span', `weight ${kind}`,
    element('span', 'faint', mark, spellDifference(change, event.unit)),
    element('span', '', spellRatio(change)));

  cell.title = spellChange(change, event);
  return cell;
}

/**
 * @param {string} name
 * @param {string} heading
 * @param {Float64Array} weights
 * @param {number} whole
 * @param {Unit} unit
 * @returns {Column}
 */
function weightColumn(name, heading, weights, whole, unit) {
  return {
    name, heading, shape: '', ranks: weights, cell: row => weightCell(weights[row], whole, unit),
  };
}

/**
 * Changes beyond noise have the ranks above 0, and on either side the largest is first.
 * @param {ProfileEvent} event
 * @param {Sums[]} sums before and after
 * @returns {Column[]}
 */
function changeColumns(event, sums) {
  return PARTS.map(([part, heading]) => {
    const changeOf = (/** @type {number} */ row) => sums.map(side => side[part][row]);
    const rankOf = (/** @type {number[]} */ change) => {
      const size = Math.abs(change[1] - change[0]);
      return event.diff && isNoise(change, event.diff) ? -1 / (1 + size) : size;
    };

    return {
      name: part,
      heading: `Change in ${heading.toLowerCase()}`,
      shape: 'change',
      ranks: sums[0][part].map((_, row) => rankOf(changeOf(row))),
      cell: row => changeCell(changeOf(row), event),
    };
  });
}

/**
 * The order of the text format, which puts causes before the frames that only pass a change on.
 * @param {import('./profile.js').Diff} diff
 * @param {import('./profile.js').Method[]} methods
 * @returns {Column}
 */
export function rankColumn({ ranking }, methods) {
  const places = new Map(ranking.map((label, place) => [label, place + 1]));
  const ranks = Float64Array.from(methods, ({ label }) => -(places.get(label) || places.size + 1));

  return {
    name: 'rank',
    heading: '#',
    shape: 'rank',
    ranks,
    cell: row => element('span', 'weight faint', String(-ranks[row])),
  };
}

/**
 * The events whose weights are shown for one.
 * @param {ProfileEvent} event
 */
export function sidesOf(event) {
  return event.sides.length ? event.sides : [event];
}

/** @param {ProfileEvent} side */
export function nounOf(side) {
  return side.unit === 'bytes' ? 'Bytes' : 'Objects';
}

/**
 * The event's own columns are called self and total, so the order follows a change of unit.
 * @param {ProfileEvent} event
 * @param {Sums[]} sums for each of sidesOf()
 * @param {number[]} wholes the same
 * @returns {Column[]}
 */
export function columnsOfCode(event, sums, wholes) {
  if (event.diff)
    return changeColumns(event, sums);

  const paired = event.sides.length > 0;
  return PARTS.flatMap(([part, heading]) => sidesOf(event).map((side, i) => ({
    ...weightColumn(side === event ? part : `other-${part}`,
      paired ? `${heading}\n${nounOf(side).toLowerCase()}` : heading, sums[i][part], wholes[i],
      side.unit),
    shape: paired ? `slim ${part}` : '',
  })));
}

/**
 * @param {ProfileEvent} event
 * @param {Float64Array[]} weights by value, for each of sidesOf()
 */
export function columnsOfValues(event, weights) {
  return sidesOf(event).map((side, i) => weightColumn(side === event ? 'self' : 'other-self',
    event.sides.length ? nounOf(side) : 'Total', weights[i],
    weights[i].reduce((sum, weight) => sum + weight, 0), side.unit));
}
