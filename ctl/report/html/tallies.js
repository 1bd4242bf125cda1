// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Adds up a selection by method, file, gem, line or field.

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
    this.outermost =
      stacks.outermost(node => this.groupOfMethod[stacks.method[node]], this.groups.length);
  }

  /**
   * A row for each group that has weight. A tag's weight is its caller's own, if it has one.
   * @param {Selection} selection
   * @returns {Row[]}
   */
  rows(selection) {
    const { stacks: { method, parent, count }, groupOfMethod, outermost, tags } = this;
    const self = new Float64Array(this.groups.length), total = self.slice();

    for (let node = ROOT + 1; node < count; node++) {
      if (!selection.total[node])
        continue;
      if (tags[method[node]] && parent[node] !== ROOT) {
        self[groupOfMethod[method[parent[node]]]] += selection.self[node];
      } else {
        self[groupOfMethod[method[node]]] += selection.self[node];
        total[groupOfMethod[method[node]]] += outermost[node] * selection.total[node];
      }
    }
    return this.groups
      .map(({ key, label, note, origin }, i) =>
        ({ key, label, note, origin, self: self[i], total: total[i] }))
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

/** The lines on which one method spends its time. For a C method, those that call it. */
export class Lines {
  /**
   * @param {Profile} profile
   * @param {number} method
   */
  constructor(profile, method) {
    const { stacks, methods, lines } = profile;
    const hasPath = Uint8Array.from(methods, ({ path }) => Number(path !== ''));

    this.profile = profile;
    this.method = method;
    /** By node, the innermost node that has a path, or the root. */
    this.places = new Int32Array(stacks.count);
    for (let node = ROOT + 1; node < stacks.count; node++)
      this.places[node] = hasPath[stacks.method[node]] ? node : this.places[stacks.parent[node]];
    this.outermost = stacks.outermost(node => stacks.method[node] === method && this.places[node] ?
      stacks.frame[this.places[node]] : lines.length, lines.length + 1);
  }

  /**
   * Each line with the weight under it, the heaviest first.
   * @param {Selection} selection
   */
  rows({ total }) {
    const { stacks, methods, lines } = this.profile;
    /** @type {Map<number, {place: number, weight: number}>} */
    const rows = new Map();

    for (let node = ROOT + 1; node < stacks.count; node++) {
      const place = this.places[node];
      if (stacks.method[node] !== this.method || !total[node] || !this.outermost[node] || !place)
        continue;
      const row = rows.get(stacks.frame[place]) || { place, weight: 0 };
      row.weight += total[node];
      rows.set(stacks.frame[place], row);
    }
    return [...rows].sort((a, b) => b[1].weight - a[1].weight).map(([frame, { place, weight }]) =>
      ({ path: methods[stacks.method[place]].path, line: lines[frame], weight }));
  }
}

/**
 * For each origin that the selection has, the weight of the stacks that end in it.
 * @param {Profile} profile
 * @param {Selection} selection
 * @returns {[string, number][]}
 */
export function originsOf({ stacks, methods }, selection) {
  const self = new Float64Array(methods.length), seen = new Uint8Array(methods.length);
  /** @type {Map<string, number>} */
  const weights = new Map();

  for (let node = ROOT + 1; node < stacks.count; node++) {
    if (selection.total[node]) {
      self[stacks.method[node]] += selection.self[node];
      seen[stacks.method[node]] = 1;
    }
  }
  methods.forEach(({ origin }, method) => {
    if (seen[method])
      weights.set(origin, (weights.get(origin) || 0) + self[method]);
  });
  return [...ORIGINS.keys()].filter(origin => weights.has(origin))
    .map(origin => [origin, weights.get(origin) || 0]);
}
