// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Adds up a selection by method, file, gem, line or field.

import { rememberedEach } from './dom.js';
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
 * @property {number} index its place in the weights of its kind of row
 * @property {string} label
 * @property {string} note
 * @property {string} origin empty for a value
 *
 * @typedef {{self: Float64Array, total: Float64Array}} Sums by the index of a row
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
    /** @type {Row[]} */
    this.groups = [];
    this.stacks = stacks;
    this.sumsOf = rememberedEach(this.sums.bind(this));
    this.tags = Uint8Array.from(methods, method => Number(isTag(method)));
    this.groupOfMethod = Int32Array.from(methods, (method, key) => {
      const name = nameOf ? nameOf(method) : key;
      if (!numbers.has(name)) {
        const { origin, label, gem, path } = method;
        const index = this.groups.length;
        numbers.set(name, index);
        this.groups.push(nameOf ? { key, index, origin, label: nameOf(method), note: '' } :
          { key, index, origin, label, note: gem || fileOf(path) });
      }
      return numbers.get(name) || 0;
    });
    this.totalOfNode = this.placeTotals(
      nameOf ? stacks.outerOfGroup(this.groupOfMethod, this.groups.length) : stacks.outerCall);
  }

  /**
   * A tag's weight is its caller's own, if it has one.
   * @param {number} node
   */
  isPassedOn(node) {
    return this.tags[this.stacks.method[node]] === 1 && this.stacks.parent[node] !== ROOT;
  }

  /**
   * By node, the group whose total it adds to, or the place after the last.
   * @param {Int32Array} outer by node, its nearest caller in the same group
   */
  placeTotals(outer) {
    const { stacks: { method, count }, groupOfMethod } = this;
    const places = new Int32Array(count).fill(this.groups.length);

    for (let node = ROOT + 1; node < count; node++) {
      if (outer[node] === ROOT && !this.isPassedOn(node))
        places[node] = groupOfMethod[method[node]];
    }
    return places;
  }

  /**
   * @param {Selection} selection
   * @returns {Sums}
   */
  sums({ leaves, self, total }) {
    const { stacks: { method, parent, count }, groupOfMethod, totalOfNode } = this;
    const own = new Float64Array(this.groups.length + 1), all = own.slice();

    for (let i = 0; i < leaves.length; i++) {
      const node = leaves[i];
      own[groupOfMethod[method[this.isPassedOn(node) ? parent[node] : node]]] += self[node];
    }
    for (let node = ROOT + 1; node < count; node++)
      all[totalOfNode[node]] += total[node];
    return { self: own, total: all };
  }
}

/**
 * @param {import('./profile.js').Field} field
 * @returns {Row[]}
 */
export function rowsOfField(field) {
  return field.values.map((label, key) => ({ key, index: key, label, note: '', origin: '' }));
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
 * @param {Float64Array} total by method
 * @param {boolean} classes whether its stacks end in them
 * @returns {[string, number][]}
 */
export function originsOf({ doing, methods }, { leaves, self }, total, classes) {
  const own = new Float64Array(methods.length);
  const weights = new Map(classes ? [['tag', 0]] : []);

  for (const node of leaves)
    own[doing[node]] += self[node];
  methods.forEach(({ origin }, method) => {
    if (own[method] || total[method])
      weights.set(origin, (weights.get(origin) || 0) + own[method]);
  });
  return [...ORIGINS.keys()].filter(origin => weights.has(origin))
    .map(origin => [origin, weights.get(origin) || 0]);
}
