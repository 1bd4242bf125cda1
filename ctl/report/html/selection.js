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
 * @property {Float64Array[]} byValue for each field, as if that field had no filter
 */

const NO_FIELD = -1, SEVERAL_FIELDS = -2;

/**
 * The field whose filter a sample fails.
 * @param {Track} track
 * @param {number} sample
 * @param {[number, number][]} filters
 */
function failedField(track, sample, filters) {
  let failed = NO_FIELD;

  for (const [field, value] of filters) {
    if (track.values[field][sample] !== value)
      failed = failed === NO_FIELD ? field : SEVERAL_FIELDS;
  }
  return failed;
}

/**
 * Of something that lasted, only the part inside the range counts.
 * @param {Profile} profile
 * @param {State['event']} event
 * @param {State['range']} range
 * @param {State['threads']} threads
 * @param {State['filters']} filterMap
 * @param {State['kept']} kept
 * @returns {Selection}
 */
export function select(profile, event, range, threads, filterMap, kept) {
  const { from, to } = range || { from: -Infinity, to: Infinity };
  const filters = [...filterMap];
  const mask = kept && kept.mask;
  const self = new Float64Array(profile.stacks.count);
  const byThread = new Float64Array(profile.threads.length);
  const byValue = event.fields.map(field => new Float64Array(field.values.length));
  const leaves = [];
  let samples = 0;

  for (const track of event.tracks) {
    const { time, weight, node, values, owner, thread } = track;
    const chosen = !threads.size || threads.has(thread);
    const end = event.lasts ? time.length : sampleFrom(track, to);

    for (let i = sampleFrom(track, from); i < end; i++) {
      const part = event.lasts && range ?
        Math.min(time[i], to) - Math.max(time[i] - weight[i], from) : weight[i];
      if (part <= 0 || (mask && !mask[owner[i]]))
        continue;

      const failed = filters.length ? failedField(track, i, filters) : NO_FIELD;
      if (failed === NO_FIELD)
        byThread[thread] += part;
      if (!chosen)
        continue;
      if (failed === NO_FIELD) {
        if (!self[node[i]])
          leaves.push(node[i]);
        self[node[i]] += part;
        samples++;
      }
      for (let field = 0; field < values.length; field++) {
        if (failed === NO_FIELD || failed === field)
          byValue[field][values[field][i]] += part;
      }
    }
  }

  const total = profile.stacks.totals(self);
  return { weight: total[ROOT], samples, leaves, self, total, byThread, byValue };
}

/**
 * A query between slashes is a regular expression. Any other is a part of the text, in any case.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
export function matcherOf(query) {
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
 * Marks the methods that the reader is looking for; null if they look for none.
 * @param {Profile} profile
 * @param {State['query']} query
 * @param {State['origin']} origin
 */
export function search(profile, query, origin) {
  if (!query && !origin)
    return null;

  const matches = matcherOf(query);
  return Uint8Array.from(profile.methods, method => Number(
    (!origin || method.origin === origin) && (matches(method.label) || matches(method.path))));
}
