// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Adds up a selection by method, file, gem, line or field.

import { remembered } from './dom.js';
import { ORIGINS, isTag, meaningOf } from './palette.js';
import { fileOf } from './spell.js';
import { ROOT } from './stacks.js';

/**
 * @typedef {import('./profile.js').Method} Method
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./selection.js').Selection} Selection
 *
 * @typedef {object} Row
 * @property {number} key the method, if the rows are methods; the value, if they are a field's
 * @property {string} label
 * @property {string} note
 * @property {string} origin empty for a value
 * @property {number} self
 * @property {number} total
 *
 * @typedef {object} Line
 * @property {string} path
 * @property {number} line 0 if it is not known
 * @property {number} weight
 * @property {boolean} calls whether it leads to the method, and is none of its own
 */

/**
 * The name of the group that a method is in. Without one, each method is a group.
 * @type {Record<string, ((method: Method) => string) | null>}
 */
export const GROUPINGS = {
  Methods: null,
  Files: method => method.path || `(${meaningOf(method.origin)})`,
  Gems: method => method.gem || `(${meaningOf(method.origin)})`,
};

/** The methods, in groups. */
export class Grouping {
  /**
   * @param {Profile} profile
   * @param {((method: Method) => string) | null} nameOf
   */
  constructor({ methods, stacks }, nameOf) {
    /** @type {Map<string | number, number>} */
    const numbers = new Map();
    /** @type {Omit<Row, 'self' | 'total'>[]} */
    this.groups = [];
    this.stacks = stacks;
    this.rowsOf = remembered(this.rows.bind(this));
    this.tags = Uint8Array.from(methods, method => Number(isTag(method)));
    this.groupOfMethod = Int32Array.from(methods, (method, key) => {
      const name = nameOf ? nameOf(method) : key;
      if (!numbers.has(name)) {
        numbers.set(name, this.groups.length);
        const { origin, label, gem, path } = method;
        this.groups.push(nameOf ? { key, origin, label: nameOf(method), note: '' } :
          { key, origin, label, note: gem || fileOf(path) });
      }
      return numbers.get(name) || 0;
    });
    this.outer =
      nameOf ? stacks.outerOfGroup(this.groupOfMethod, this.groups.length) : stacks.outerCall;
  }

  /**
   * A row for each group that has weight. A tag's weight is its caller's own, if it has one.
   * @param {Selection} selection
   * @returns {Row[]}
   */
  rows({ leaves, self, total }) {
    const { stacks: { method, parent, count }, groupOfMethod, outer, tags } = this;
    const own = new Float64Array(this.groups.length), all = own.slice();
    const isPassedOn = (/** @type {number} */ node) => tags[method[node]] && parent[node] !== ROOT;

    for (const node of leaves)
      own[groupOfMethod[method[isPassedOn(node) ? parent[node] : node]]] += self[node];
    for (let node = ROOT + 1; node < count; node++) {
      if (total[node] && outer[node] === ROOT && !isPassedOn(node))
        all[groupOfMethod[method[node]]] += total[node];
    }
    return this.groups
      .map(({ key, label, note, origin }, i) =>
        ({ key, label, note, origin, self: own[i], total: all[i] }))
      .filter(row => row.total);
  }
}

/**
 * @param {import('./profile.js').Field} field
 * @param {Float64Array} weights by value
 * @returns {Row[]}
 */
export function rowsOfField(field, weights) {
  return field.values
    .map((label, key) =>
      ({ key, label, note: '', origin: '', self: weights[key], total: weights[key] }))
    .filter(row => row.total);
}

/**
 * A method's weight by the nearest frame that is a place, the heaviest first.
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {number} method
 * @param {(method: Method) => boolean} isPlace
 */
function linesAt({ stacks, methods, lines }, { total }, method, isPlace) {
  const { frame, parent, outerCall } = stacks;
  /** By each of the method's nodes, its place. Callers are filled in first. */
  const places = new Int32Array(stacks.count);
  /** @type {Map<number, Line>} by frame */
  const rows = new Map();

  for (const node of stacks.nodesOf(method).filter(each => total[each])) {
    let place = node;
    while (place !== ROOT && !isPlace(methods[stacks.method[place]])) {
      if (place !== node && stacks.method[place] === method)
        place = places[place];
      else if (place !== node && methods[stacks.method[place]].origin === 'unknown')
        place = ROOT; // The true caller may be this very frame.
      else
        place = parent[place];
    }
    if (place === ROOT)
      continue;
    places[node] = place;

    let outer = outerCall[node];
    while (outer !== ROOT && (places[outer] === ROOT || frame[places[outer]] !== frame[place]))
      outer = outerCall[outer];
    if (outer !== ROOT)
      continue;

    const { path } = methods[stacks.method[place]];
    const row = rows.get(frame[place]) ||
      { path, line: lines[frame[place]], weight: 0, calls: place !== node };
    row.weight += total[node];
    rows.set(frame[place], row);
  }
  return [...rows.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * The lines on which a method spends its time. For C, the Ruby lines that lead to it, and then any
 * that it has of its own.
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {number} method
 */
export function linesOf(profile, selection, method) {
  const inRuby = linesAt(profile, selection, method, ({ path, native }) => !!path && !native);
  const own = profile.methods[method].native ? linesAt(profile, selection, method, () => true) : [];

  return [...inRuby, ...own.filter(({ line }) => line)];
}

/**
 * For each origin that the selection has, the weight of the stacks that end in it.
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {Row[]} rows of the selection's methods
 * @returns {[string, number][]}
 */
export function originsOf({ doing, methods }, { leaves, self }, rows) {
  const own = new Float64Array(methods.length);
  const weights = new Map(rows.map(({ origin }) => [origin, 0]));

  for (const node of leaves)
    own[doing[node]] += self[node];
  methods.forEach(({ origin }, method) => {
    if (own[method])
      weights.set(origin, (weights.get(origin) || 0) + own[method]);
  });
  return [...ORIGINS.keys()].filter(origin => weights.has(origin))
    .map(origin => [origin, weights.get(origin) || 0]);
}
