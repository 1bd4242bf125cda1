// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Adds up the samples that the reader's choices leave, and finds the methods that a search means.

import { sampleFrom } from './profile.js';
import { ROOT } from './stacks.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').Track} Track
 * @typedef {import('./state.js').State} State
 *
 * @typedef {object} Selection
 * @property {number} weight
 * @property {number} samples
 * @property {number[]} leaves the nodes of the samples, each once
 * @property {Float64Array} self by node
 * @property {Float64Array} total by node
 * @property {Float64Array} byThread of every thread, chosen or not
 *
 * @typedef {object} Found
 * @property {Uint8Array} methods
 * @property {Uint8Array} nodes those whose stacks hold any of the methods
 */

/** Room for the weights of the longest track so far. */
let scratch = new Float64Array(0);

/**
 * What each of a track's samples from `first` to `end` weighs, if choices leave it, and else 0. Of
 * something that lasted, only the part inside the range counts. The next call may overwrite it.
 * @param {Track} track
 * @param {boolean} lasts
 * @param {State['range']} range
 * @param {[number, number][]} filters
 * @param {State['kept']} kept
 */
function partsOf(track, lasts, range, filters, kept) {
  const { time, weight, owner } = track;
  const { from, to } = range || { from: -Infinity, to: Infinity };
  const first = sampleFrom(track, from), end = lasts ? time.length : sampleFrom(track, to);
  const mask = kept && kept.mask, cut = lasts && range;
  if (!cut && !mask && !filters.length)
    return { first, end, parts: weight };

  const parts = scratch = scratch.length < end ? new Float64Array(time.length) : scratch;
  if (cut) {
    for (let i = first; i < end; i++)
      parts[i] = Math.min(time[i], to) - Math.max(time[i] - weight[i], from);
  } else {
    parts.set(weight.subarray(first, end), first);
  }
  for (let i = first; mask && i < end; i++)
    parts[i] *= mask[owner[i]];
  for (const [field, value] of filters) {
    const values = track.values[field];
    for (let i = first; i < end; i++)
      parts[i] *= Number(values[i] === value);
  }
  return { first, end, parts };
}

/**
 * @param {State['event']} event
 * @param {Profile} profile
 * @param {State['range']} range
 * @param {State['threads']} threads
 * @param {State['filters']} filters
 * @param {State['kept']} kept
 * @returns {Selection}
 */
export function select(event, profile, range, threads, filters, kept) {
  const self = new Float64Array(profile.stacks.count);
  const byThread = new Float64Array(profile.threads.length || 1);
  const leaves = [];
  let samples = 0;

  for (const track of event.tracks) {
    const { first, end, parts } = partsOf(track, event.lasts, range, [...filters], kept);
    const { node, thread } = track;
    const chosen = !threads.size || threads.has(thread);
    let sum = 0;

    for (let i = first; i < end; i++) {
      if (parts[i] <= 0)
        continue;
      sum += parts[i];
      if (!chosen)
        continue;
      if (!self[node[i]])
        leaves.push(node[i]);
      self[node[i]] += parts[i];
      samples++;
    }
    byThread[thread] += sum;
  }

  const total = profile.stacks.totals(self);
  return { weight: total[ROOT], samples, leaves, self, total, byThread };
}

/**
 * The weight of each of a field's values.
 * @param {State['event']} event
 * @param {number} field
 * @param {State['range']} range
 * @param {State['threads']} threads
 * @param {State['filters']} filters
 * @param {State['kept']} kept
 */
export function selectValues(event, field, range, threads, filters, kept) {
  const weights = new Float64Array(event.fields[field].values.length);

  for (const track of event.tracks.filter(({ thread }) => !threads.size || threads.has(thread))) {
    const { first, end, parts } = partsOf(track, event.lasts, range, [...filters], kept);
    const values = track.values[field];

    for (let i = first; i < end; i++) {
      if (parts[i] > 0)
        weights[values[i]] += parts[i];
    }
  }
  return weights;
}

/**
 * The part of a selection that ends in some nodes.
 * @param {Selection} selection
 * @param {Profile} profile
 * @param {Uint8Array} wanted by node
 * @returns {Selection}
 */
export function narrow(selection, { stacks }, wanted) {
  const leaves = selection.leaves.filter(node => wanted[node]);
  const self = new Float64Array(stacks.count);

  for (const node of leaves)
    self[node] = selection.self[node];
  return { ...selection, leaves, self, total: stacks.totals(self) };
}

/**
 * The weight of that part.
 * @param {Selection} selection
 * @param {Uint8Array} wanted by node
 */
export function weightIn({ leaves, self }, wanted) {
  let weight = 0;

  for (let i = 0; i < leaves.length; i++)
    weight += wanted[leaves[i]] ? self[leaves[i]] : 0;
  return weight;
}

/**
 * A query between slashes is a regular expression. Any other is a part of the text, in any case.
 * Spaces around either mean nothing.
 * @param {string} typed
 * @returns {(text: string) => boolean}
 */
export function matcherOf(typed) {
  const query = typed.trim();

  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1));
      return text => pattern.test(text);
    } catch {
      // It may be half typed, or a path.
    }
  }
  const part = query.toLowerCase();
  return text => text.toLowerCase().includes(part);
}

/**
 * Marks what the reader is looking for; null if they look for nothing. What a path does not show
 * is searched only from a slash on, or "app" would find every gem under /app/vendor.
 * @param {Profile} profile
 * @param {State['query']} query
 * @param {State['origin']} origin
 * @returns {Found | null}
 */
export function search(profile, query, origin) {
  if (!query.trim() && !origin)
    return null;

  const matches = matcherOf(query), whole = query.trim().startsWith('/');
  const methods = new Uint8Array(profile.methods.length);
  profile.methods.forEach((method, key) => {
    methods[key] = Number((!origin || method.origin === origin) && (matches(method.label) ||
      matches(method.path) || (whole && matches(method.base + method.path))));
  });
  return { methods, nodes: profile.stacks.holding(methods) };
}
