// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What the reader has chosen. Every view is a function of this and of the profile.

/**
 * @typedef {{from: number, to: number}} Span in ns from the start; `to` is not in it
 *
 * @typedef {object} State a value is replaced and never changed, so === tells what is new
 * @property {import('./profile.js').ProfileEvent} event
 * @property {Span | null} range only the samples of this time
 * @property {boolean} dragging whether the range is still being dragged
 * @property {Set<number>} threads only the samples of these; empty for all
 * @property {Map<number, number>} filters only the samples that have these values, by field
 * @property {import('./requests.js').Kept | null} kept only the samples of these requests
 * @property {Span | null} window the time that the timeline is zoomed to
 * @property {boolean} inverted
 * @property {number | null} focus the method that the graph starts from
 * @property {number[]} zoom the methods from the graph's root to the frame that fills it
 * @property {number} depth how many rows the graph was scrolled by when it last came to rest
 * @property {number | null} picked the method whose details are shown
 * @property {string} query
 * @property {string | null} origin to highlight
 * @property {string | number} grouping what the table lists: a kind of code, or a field
 * @property {string} sort the name of the column that it is sorted by
 * @property {boolean} reversed
 * @property {boolean} table whether it is shown
 * @property {boolean} band the same for the view of requests
 * @property {import('./endpoints.js').Figure} order what that is sorted by
 * @property {string} theme light or dark; empty for the system's
 *
 * @typedef {(changes: Partial<State>) => void} Update
 */

/** @type {number[]} */
export const NO_ZOOM = [];

/**
 * @param {import('./profile.js').ProfileEvent} event
 * @returns {State}
 */
export function firstState(event) {
  return {
    event,
    range: null,
    dragging: false,
    threads: new Set(),
    filters: new Map(),
    kept: null,
    window: null,
    inverted: false,
    focus: null,
    zoom: NO_ZOOM,
    depth: 0,
    picked: null,
    query: '',
    origin: null,
    grouping: 'Methods',
    sort: event.diff ? 'rank' : 'self',
    reversed: false,
    table: true,
    band: true,
    order: 'total',
    theme: '',
  };
}

/**
 * The choices of fields that mean the same in another event.
 * @param {State} state
 * @param {State['event']} event
 */
function carriedOver({ event: old, filters, grouping }, { fields }) {
  const namesake = (/** @type {number} */ field) =>
    fields.findIndex(({ name }) => name === old.fields[field].name);
  const tab = typeof grouping === 'number' ? namesake(grouping) : grouping;
  /** @type {State['filters']} */
  const kept = new Map();

  for (const [field, value] of filters) {
    const index = namesake(field);
    if (index >= 0 && fields[index].values.includes(old.fields[field].values[value]))
      kept.set(index, fields[index].values.indexOf(old.fields[field].values[value]));
  }
  return { filters: kept, grouping: tab === -1 ? 'Methods' : tab };
}

/**
 * Makes the changes, and drops the choices that they leave without a meaning.
 * @param {State} old
 * @param {Partial<State>} changes
 */
export function nextState(old, changes) {
  const state = { ...old, ...changes };

  // From objects to bytes only the weights change.
  if (state.event !== old.event && !old.event.sides.includes(state.event))
    Object.assign(state, carriedOver(old, state.event), { origin: null, zoom: NO_ZOOM });
  if (state.inverted !== old.inverted || state.focus !== old.focus)
    state.zoom = NO_ZOOM;
  // The timeline was zoomed for that request.
  if (state.kept !== old.kept && old.kept && old.kept.kind === 'one' && !changes.window)
    state.window = null;
  return state;
}

/**
 * What Escape does: it takes back one choice, the narrowest first.
 * @param {State} state
 * @returns {Partial<State>}
 */
export function stepBack(state) {
  if (state.query || state.origin)
    return { query: '', origin: null };
  if (state.zoom.length || state.picked !== null)
    return { zoom: NO_ZOOM, picked: null };
  if (state.focus !== null)
    return { focus: null };
  if (state.filters.size)
    return { filters: new Map() };
  if (state.range)
    return { range: null };
  if (state.kept)
    return { kept: state.kept.outer };
  return state.window ? { window: null } : { threads: new Set() };
}
