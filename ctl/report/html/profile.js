// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Unpacks what data.c wrote into the page.

import { unpacker } from './packed.js';
import { Requests } from './requests.js';
import { ROOT, Stacks } from './stacks.js';

/**
 * @typedef {'ns' | 'count' | 'bytes'} Unit
 *
 * @typedef {object} Method
 * @property {string} label
 * @property {string} path from its application, gem or Ruby on; empty if it has none
 * @property {string} base what comes before that
 * @property {string} origin a key of ORIGINS
 * @property {string} gem empty if it is in none
 * @property {boolean} [native] whether it is machine code, of a process or of the kernel
 *
 * @typedef {object} Field
 * @property {string} name
 * @property {string[]} values
 *
 * @typedef {object} Track one thread's samples of one event, in order of time
 * @property {number} thread
 * @property {Float64Array} time in ns from the start; of something that lasted, its end
 * @property {Float64Array} weight
 * @property {Int32Array} node
 * @property {Uint16Array[]} values for each field, indices of its values
 * @property {Int32Array} owner empty on a page without requests; see requests.h
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {string} type
 * @property {Unit} unit
 * @property {boolean} idle whether it is the part of a wall that waits for work
 * @property {boolean} lasts whether a sample's weight is its length
 * @property {number} weight of all samples
 * @property {string | null} loss in words
 * @property {number[]} lossTimes
 * @property {Field[]} fields
 * @property {Track[]} tracks
 * @property {ProfileEvent[]} sides the same stacks weighed in the ways that are shown side by side:
 *   objects and bytes or, in a diff, before and after
 * @property {Diff | null} diff
 *
 * @typedef {object} Diff see struct comparison
 * @property {string} summary
 * @property {number[]} quanta
 * @property {number} limit
 * @property {string[]} ranking
 *
 * @typedef {{pid: number, tid: number, name: string}} Thread its name is unique in its process
 * @typedef {{pid: number, command: string, ruby: string}} Process
 *
 * @typedef {object} Profile
 * @property {string} name
 * @property {number} started in ms since 1970; 0 if unknown
 * @property {number} duration in ns
 * @property {boolean} incomplete
 * @property {{text: string, type?: string}[]} notices with the type of event that they are about
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {Method[]} methods
 * @property {Int32Array} lines by frame
 * @property {Stacks} stacks
 * @property {Int32Array} doing by node, the method that says what a stack that ends there was doing
 * @property {ProfileEvent[]} events
 * @property {Requests | null} requests those that were timed
 * @property {boolean} untimed whether samples have requests, but nothing could time them
 */

/** @type {ProfileEvent} */
export const NO_EVENT = {
  name: '', type: '', unit: 'count', idle: false, lasts: false, weight: 0, loss: null,
  lossTimes: [], fields: [], tracks: [], sides: [], diff: null,
};

/**
 * @param {{length: number, packed: string}} table
 * @returns {[Int32Array, Int32Array]}
 */
function unpackPairs({ length, packed }) {
  const next = unpacker(packed);
  const first = new Int32Array(length), second = new Int32Array(length);

  for (let i = 0; i < length; i++) {
    first[i] = next();
    second[i] = next();
  }
  return [first, second];
}

/**
 * @param {{thread: number, length: number, packed: string}} table
 * @param {Field[]} fields
 * @param {boolean} owned
 * @returns {Track}
 */
function unpackTrack({ thread, length, packed }, fields, owned) {
  const next = unpacker(packed);
  const time = new Float64Array(length), weight = new Float64Array(length);
  const node = new Int32Array(length), owner = new Int32Array(owned ? length : 0);
  const values = fields.map(() => new Uint16Array(length));

  for (let i = 0; i < length; i++) {
    time[i] = next() + (i ? time[i - 1] : 0);
    const changed = next();
    weight[i] = changed ? changed - 1 : weight[i - 1];
    node[i] = next();
    for (const column of values)
      column[i] = next();
    if (owned) {
      const other = next();
      owner[i] = other ? other - 1 : i && owner[i - 1];
    }
  }
  return { thread, time, weight, node, values, owner };
}

/** @param {Track[]} tracks */
function weightOfTracks(tracks) {
  return tracks.reduce((sum, track) => track.weight.reduce((a, b) => a + b, sum), 0);
}

/**
 * Allocations are followed by themselves weighed by their size, if every size is known.
 * @param {ProfileEvent} event
 * @returns {ProfileEvent[]}
 */
function withBytes(event) {
  const at = event.fields.findIndex(field => field.name === 'bytes');
  if (event.type !== 'alloc' || event.unit !== 'count' || at < 0)
    return [event];

  const sizes = event.fields[at].values.map(Number);
  const tracks = event.tracks.map(track =>
    ({ ...track, weight: track.weight.map((count, i) => count * sizes[track.values[at][i]]) }));
  const weight = weightOfTracks(tracks);
  if (!weight)
    return [event];

  /** @type {ProfileEvent[]} */
  const sides = [];
  sides.push({ ...event, sides },
    { ...event, sides, name: `${event.name} bytes`, unit: 'bytes', weight, tracks });
  return sides;
}

/**
 * @param {any} data
 * @param {boolean} owned whether its samples have owners
 * @returns {ProfileEvent}
 */
function unpackEvent(data, owned) {
  const tracks =
    data.tracks.map((/** @type {any} */ table) => unpackTrack(table, data.fields, owned));
  const apart = data.idle && { name: `${data.name} idle`.replace(/^wall /, ''), loss: null };

  return { ...NO_EVENT, ...data, ...apart, tracks, weight: weightOfTracks(tracks) };
}

/**
 * One side of a diff, as a track with a sample for each stack.
 * @param {{length: number, packed: string}} table
 * @param {number} scale
 * @returns {Track}
 */
function unpackSums({ length, packed }, scale) {
  const next = unpacker(packed);
  const node = new Int32Array(length), weight = new Float64Array(length);
  const time = new Float64Array(length);

  for (let i = 0; i < length; i++) {
    node[i] = next();
    weight[i] = next() * scale;
  }
  return { thread: 0, time, weight, node, values: [], owner: new Int32Array(0) };
}

/**
 * A stack weighs the mean of both sides, so that what is gone still shows.
 * @param {any} data
 * @returns {ProfileEvent}
 */
function unpackComparison({ sums, ...data }) {
  const eventOf = (/** @type {Track[]} */ tracks) =>
    ({ ...NO_EVENT, ...data, tracks, weight: weightOfTracks(tracks) });
  const sides = [unpackSums(sums[0], data.diff.scale), unpackSums(sums[1], 1)];

  return {
    ...eventOf(sides.map(side => ({ ...side, weight: side.weight.map(weight => weight / 2) }))),
    sides: sides.map(side => eventOf([side])),
  };
}

/**
 * Threads that were only ever idle go last, and namesakes in one process are told apart.
 * @param {Thread[]} threads
 * @param {ProfileEvent[]} events whose tracks get the new numbers
 */
function arrangeThreads(threads, events) {
  const busy = new Set(events.filter(event => !event.idle)
    .flatMap(event => event.tracks.map(track => track.thread)));
  const order = [...threads.keys()].sort((a, b) => Number(busy.has(b)) - Number(busy.has(a)));
  const numbers = new Map(order.map((old, number) => [old, number]));
  /** @type {Map<string, number>} */
  const counts = new Map();

  for (const track of events.flatMap(event => event.tracks))
    track.thread = numbers.get(track.thread) || 0;
  for (const { pid, name } of threads)
    counts.set(`${pid} ${name}`, (counts.get(`${pid} ${name}`) || 0) + 1);
  return order.map(old => threads[old]).map(({ pid, tid, name }) => ({
    pid,
    tid,
    name: counts.get(`${pid} ${name}`) === 1 ? name : `${name} (${tid === pid ? 'main' : tid})`,
  }));
}

/**
 * Of the frames that are no code, a class is in brackets and ends its stack. The others group them.
 * @param {Stacks} stacks
 * @param {Method[]} methods
 */
function markGroups({ firstChild, firstOfMethod }, methods) {
  methods.forEach((method, key) => {
    if (method.origin === 'tag' &&
        (!method.label.startsWith('[') || firstChild[firstOfMethod[key]] !== ROOT))
      method.origin = 'group';
  });
}

/**
 * The innermost method says it, except that native code inside the GC is the GC's, and that a
 * class leaves it to the method that made the object.
 * @param {Stacks} stacks
 * @param {Method[]} methods
 */
function doingOf({ count, parent, method }, methods) {
  const doing = method.slice();

  for (let node = ROOT + 1; node < count; node++) {
    const { native, gem, path, origin } = methods[method[node]];
    const outer = doing[parent[node]];
    // A gem without a path is one that --fold-gems made, here of an extension's code.
    if (parent[node] !== ROOT &&
        (origin === 'tag' || ((native || (gem && !path)) && methods[outer].origin === 'gc')))
      doing[node] = outer;
  }
  return doing;
}

/**
 * @param {string} json
 * @returns {Profile}
 */
export function unpackProfile(json) {
  const { frames, nodes, events, requests, ...rest } = JSON.parse(json);
  const [methodOfFrame, lines] = unpackPairs(frames);
  const [distances, frameOfNode] = unpackPairs(nodes);
  const parents = distances.map((distance, node) => node - distance);
  const stacks = new Stacks(parents, frameOfNode, methodOfFrame, rest.methods.length);
  const unpacked = events.map((/** @type {any} */ event) =>
    event.sums ? unpackComparison(event) : unpackEvent(event, Boolean(requests)));

  markGroups(stacks, rest.methods);
  return {
    ...rest,
    lines,
    stacks,
    doing: doingOf(stacks, rest.methods),
    requests: requests && new Requests(requests),
    threads: arrangeThreads(rest.threads, unpacked),
    events: unpacked.flatMap(withBytes),
  };
}

/**
 * The first sample of a track that is not before a time.
 * @param {Track} track
 * @param {number} time
 */
export function sampleFrom(track, time) {
  let low = 0, high = track.time.length;

  while (low < high) {
    const middle = (low + high) >>> 1;
    if (track.time[middle] < time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
