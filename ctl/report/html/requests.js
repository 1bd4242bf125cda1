// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The requests that requests.c wrote, and the sets of them that the reader can keep.

import { unpacker } from './packed.js';
import { spellCount, spellWeight } from './spell.js';

/**
 * @typedef {object} Endpoint the requests that have one name
 * @property {string} name
 * @property {number} seen
 * @property {number} glimpses how many only chance showed; with any, more were not seen
 * @property {number} whole how many the percentiles are of
 * @property {number} p50
 * @property {number} p99
 * @property {number} longest
 * @property {boolean} longer whether the longest was not seen whole
 * @property {number} total
 * @property {number[]} costs the parts of the total
 *
 * @typedef {object} Kept some of the requests
 * @property {string} label
 * @property {'name' | 'tenth' | 'one'} kind
 * @property {number} key the name, if that is the kind; or the one request
 * @property {Kept | null} outer the name that they were picked from
 * @property {Uint8Array} mask by owner; see requests.h
 */

/** Enough of an id to tell it by. */
const ID_IN_LABEL = 8;

export class Requests {
  /** @param {any} data */
  constructor({ period, costs, names, times, ids, idsInChunk }) {
    const next = unpacker(times.packed);

    /** @type {number} */
    this.period = period;
    /** @type {string[]} */
    this.costs = costs;
    /** @type {Endpoint[]} most time first */
    this.names = names;
    /** @type {number} */
    this.count = times.length;
    /** @type {string[]} */
    this.ids = ids;
    /** @type {number} */
    this.idsInChunk = idsInChunk;
    this.firstOwner = 1 + names.length;

    this.name = new Int32Array(this.count);
    /** Whether it was seen whole. If not, its duration is a lower bound. */
    this.whole = new Uint8Array(this.count);
    /** The first and the last moment at which it was seen. */
    this.from = new Float64Array(this.count);
    this.to = new Float64Array(this.count);
    this.duration = new Float64Array(this.count);
    for (let i = 0; i < this.count; i++) {
      const first = next();
      this.name[i] = first >>> 1;
      this.whole[i] = first & 1;
      this.from[i] = next();
      this.to[i] = this.from[i] + next();
      this.duration[i] = next();
    }
  }

  /**
   * Its own id, and its trace's or an empty one.
   * @param {number} request
   */
  idsOf(request) {
    const line = 2 * (request % this.idsInChunk);

    return this.ids[Math.floor(request / this.idsInChunk)].split('\n').slice(line, line + 2);
  }

  /** @param {number} request */
  spellDuration(request) {
    return `${this.whole[request] ? '' : 'at least '}${spellWeight(this.duration[request], 'ns')}`;
  }

  /**
   * The requests of a name, or all.
   * @param {{key: number} | null} named
   */
  among(named) {
    const all = new Int32Array(named ? this.names[named.key].seen : this.count);

    for (let i = 0, found = 0; i < this.count; i++) {
      if (!named || this.name[i] === named.key)
        all[found++] = i;
    }
    return all;
  }

  /** @param {Iterable<number>} requests */
  maskOf(requests) {
    const mask = new Uint8Array(this.firstOwner + this.count);

    for (const request of requests)
      mask[this.firstOwner + request] = 1;
    return mask;
  }

  /**
   * @param {number} key
   * @returns {Kept}
   */
  keepName(key) {
    const mask = this.maskOf(this.among({ key }));

    mask[1 + key] = 1;
    return { label: this.names[key].name, kind: 'name', key, outer: null, mask };
  }

  /**
   * @param {Kept | null} outer
   * @returns {Kept}
   */
  keepTenth(outer) {
    const { duration } = this;
    const all = this.among(outer);
    const count = Math.ceil(all.length / 10);
    const sorted = new Float64Array(all).map(request => duration[request]).sort();
    const least = sorted[all.length - count];
    const slower = all.filter(request => duration[request] > least);
    const equal = all.filter(request => duration[request] === least);
    const mask = this.maskOf([...slower, ...equal.subarray(0, count - slower.length)]);
    const label = `Slowest tenth: ${spellCount(count, 'request')} from ${spellWeight(least, 'ns')}`;

    return { label, kind: 'tenth', key: 0, outer, mask };
  }

  /**
   * @param {Kept | null} outer
   * @param {number} key
   * @returns {Kept}
   */
  keepOne(outer, key) {
    const name = outer ? '' : `${this.names[this.name[key]].name} · `;
    const id = [...this.idsOf(key)[0]];
    const label = `${name}${this.spellDuration(key)} · ${id.slice(0, ID_IN_LABEL).join('')}` +
      (id.length > ID_IN_LABEL ? '…' : '');

    return { label, kind: 'one', key, outer, mask: this.maskOf([key]) };
  }

  /**
   * The next faster or slower request, or the same if there is none. After none comes the slowest.
   * @param {Kept | null} outer
   * @param {number | null} request
   * @param {number} direction 1 for slower, -1 for faster
   */
  neighbour(outer, request, direction) {
    const way = request === null ? -1 : direction;
    const isPast = (/** @type {number} */ a, /** @type {number} */ b) =>
      way * (this.duration[a] - this.duration[b] || b - a) > 0;
    let best = -1;

    for (const other of this.among(outer)) {
      if ((request === null || isPast(other, request)) && (best < 0 || isPast(best, other)))
        best = other;
    }
    return best < 0 ? request || 0 : best;
  }
}

/**
 * The name that the kept requests have been narrowed to, if any.
 * @param {Kept | null} kept
 */
export function nameKept(kept) {
  return kept && (kept.kind === 'name' ? kept : kept.outer);
}
