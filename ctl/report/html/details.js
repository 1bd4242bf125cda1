// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The panel on one method: where it is, which of its lines are hot, and the way to its callers.

import { spellChange } from './change.js';
import { nounOf, weightCell } from './columns.js';
import { button, byId, element, fill, pressed, swatch } from './dom.js';
import { meaningOf } from './palette.js';
import { fileOf, spellCount, spellShare, spellWeight } from './spell.js';

/** A generated method can have thousands of lines, of which these are the heaviest. */
const MOST_LINES = 50;

/** @param {import('./profile.js').Method} method */
export function describeMethod({ label, base, path, origin, gem }) {
  const shortPath = gem ? path.replace(`${gem}/`, '') : path;
  const place =
    element('div', 'faint', swatch(origin), gem || meaningOf(origin), path && ` · ${shortPath}`);

  place.title = base + path;
  return [element('div', 'label code', label), place];
}

/**
 * A line for a weight, two for objects and bytes, or one for a change.
 * @param {string} name
 * @param {import('./profile.js').ProfileEvent} event
 * @param {number[]} weights for each of sidesOf()
 * @param {number[]} wholes the same
 */
export function describeWeights(name, event, weights, wholes) {
  if (event.diff)
    return [element('div', 'figure change', element('span', 'faint', name),
      element('span', '', spellChange(weights, event)))];

  return weights.map((weight, i) => {
    const side = event.sides[i];
    return element('div', side ? 'figure paired' : 'figure',
      element('span', 'faint', side ? `${name} ${nounOf(side).toLowerCase()}` : name),
      element('span', '', spellWeight(weight, (side || event).unit)),
      element('b', '', spellShare(weight, wholes[i])));
  });
}

/**
 * @param {import('./profile.js').Method} method
 * @param {HTMLElement[]} figures
 * @param {import('./tallies.js').Line[]} lines
 * @param {number} whole the weight that shares are of
 * @param {import('./state.js').State} state
 * @param {import('./state.js').Update} update
 */
export function showDetails(method, figures, lines, whole, state, update) {
  const focusOn = (/** @type {string} */ text, /** @type {boolean} */ inverted) => {
    const on = state.focus === state.picked && state.inverted === inverted;
    const changes = on ? { focus: null, inverted: false } : { focus: state.picked, inverted };
    return pressed(button('control', () => update(changes), text), on);
  };
  const rows = lines.slice(0, MOST_LINES).map(({ path, line, weight, calls }) =>
    element('div', 'row', weightCell(weight, whole, state.event.unit),
      element('span', 'name code', calls ? 'from ' : '', fileOf(path),
        line ? `:${line}` : ', line not known')));
  const close = button('control close', () => update({ picked: null }), '×');

  close.setAttribute('aria-label', 'Close');
  if (lines.length > MOST_LINES)
    rows.push(element('div', 'faint', `and ${spellCount(lines.length - MOST_LINES, 'more line')}`));
  fill(byId('details'), [
    ...describeMethod(method),
    ...figures,
    element('div', 'actions', focusOn('Callers', true), focusOn('Callees', false), close),
    element('div', 'lines', ...rows),
  ]);
}
