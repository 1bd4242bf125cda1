// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Keeps the state in the address. Things go by name, so a link to a file that has been written
// anew loses what is no longer there, and never picks something else in its place.

import { ORIGINS } from './palette.js';
import { nameKept } from './requests.js';
import { FIGURES } from './endpoints.js';
import { GROUPINGS } from './tallies.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./state.js').Span} Span
 * @typedef {import('./state.js').State} State
 */

/** The prime below 36^8. A path of 200 methods is too long to spell out. */
const METHOD_CODES = 2821109907433;
const SORTS = ['self', 'total', 'other-self', 'other-total', 'rank', 'label'];
const FILTER = 'only.';
/** While one of these only changes, as a search does with each key, Back gets no further stop. */
const FLEETING = ['search', 'method'];

/** @param {import('./profile.js').Method} method */
function codeOf({ label, base, path }) {
  const text = `${label}\n${base}${path}`;
  let code = 0;

  for (let i = 0; i < text.length; i++)
    code = (code * 1021 + text.charCodeAt(i)) % METHOD_CODES;
  return code.toString(36);
}

/**
 * Numbers all but the first of equal names.
 * @param {string[]} names
 */
function toldApart(names) {
  /** @type {Map<string, number>} */
  const counts = new Map();

  return names.map(name => {
    const count = (counts.get(name) || 0) + 1;
    counts.set(name, count);
    return count > 1 ? `${name}*${count}` : name;
  });
}

/** @param {Span | null} span */
function spellSpan(span) {
  return span && `${span.from}-${span.to}`;
}

export class Address {
  /**
   * @param {Profile} profile
   * @param {State} first what an address without any choices means
   */
  constructor(profile, first) {
    this.profile = profile;
    this.first = first;
    this.events = toldApart(profile.events.map(event => event.name));
    this.threads = toldApart(profile.threads.map(({ pid, tid }) => `${pid}.${tid}`));
    /** What the address says. */
    this.written = new URLSearchParams();
    /** Whether it named something that this profile does not have. */
    this.misfit = false;
  }

  /** @param {State} state */
  spell(state) {
    const { first, profile: { events, methods, requests } } = this;
    const { event, kept, grouping } = state;
    const named = nameKept(kept);
    const code = (/** @type {number | null} */ key) => key !== null && codeOf(methods[key]);
    const all = {
      event: event !== first.event && this.events[events.indexOf(event)],
      request: requests && named && requests.names[named.key].name,
      tenth: kept && kept.kind === 'tenth' && '1',
      one: requests && kept && kept.kind === 'one' && `${kept.key}.${requests.idsOf(kept.key)[0]}`,
      range: spellSpan(state.range),
      window: spellSpan(state.window),
      threads: [...state.threads].map(thread => this.threads[thread]).join('_'),
      search: state.query,
      colour: state.origin,
      inverted: state.inverted && '1',
      focus: code(state.focus),
      method: code(state.picked),
      list: typeof grouping === 'string' && grouping !== first.grouping && grouping,
      field: typeof grouping === 'number' && event.fields[grouping].name,
      sort: state.sort !== first.sort && state.sort,
      reversed: state.reversed && '1',
      order: state.order !== first.order && state.order,
      table: !state.table && '0',
      requests: !state.band && '0',
      theme: state.theme,
      depth: state.depth && String(state.depth),
      zoom: state.zoom.map(code).join('.'),
    };
    const params = new URLSearchParams();

    for (const [field, value] of state.filters)
      params.set(FILTER + event.fields[field].name, event.fields[field].values[value]);
    for (const [key, text] of Object.entries(all)) {
      if (text)
        params.set(key, text);
    }
    return params;
  }

  /** @param {State} state */
  write(state) {
    const old = this.written, params = this.spell(state);
    const changed = [...new Set([...old.keys(), ...params.keys()])]
      .filter(key => old.get(key) !== params.get(key));
    if (!changed.length)
      return;

    const url = new URL(`#${params}`, location.href);
    this.written = params;
    if (changed.every(key =>
      key === 'depth' || (FLEETING.includes(key) && old.has(key) && params.has(key)))) {
      history.replaceState(null, '', url);
    } else {
      history.pushState(null, '', url);
      this.misfit = false;
    }
  }

  /** @param {string | null} text */
  readSpan(text) {
    const [from, to] = (/^\d+-\d+$/.test(text || '') && text || '').split('-').map(Number);

    return from < to && to <= this.profile.duration + 1 ? { from, to } : null;
  }

  /** @param {URLSearchParams} params */
  readKept(params) {
    const { requests } = this.profile;
    if (!requests)
      return null;

    const key = requests.names.findIndex(({ name }) => name === params.get('request'));
    const named = key < 0 ? null : requests.keepName(key);
    const one = parseInt(params.get('one') || '');
    if (one >= 0 && one < requests.count && (!named || requests.name[one] === key) &&
        params.get('one') === `${one}.${requests.idsOf(one)[0]}`)
      return requests.keepOne(named, one);
    return params.has('tenth') ? requests.keepTenth(named) : named;
  }

  /** @param {URLSearchParams} params */
  readMethods(params) {
    const wanted = ['zoom', 'focus', 'method'].some(key => params.has(key));
    const keys = new Map(wanted ? this.profile.methods.map((each, i) => [codeOf(each), i]) : []);
    const keyOf = (/** @type {string | null} */ code) => keys.get(code || '') ?? null;
    const zoom = [];

    for (const key of (params.get('zoom') || '').split('.').map(keyOf)) {
      if (key === null)
        break;
      zoom.push(key);
    }
    return { zoom, focus: keyOf(params.get('focus')), picked: keyOf(params.get('method')) };
  }

  /** @returns {State} */
  read() {
    const { first } = this;
    const params = new URLSearchParams(location.hash.slice(1));
    const among = (/** @type {string} */ key, /** @type {string[]} */ known) =>
      known.find(each => each === params.get(key));
    const event = this.profile.events[this.events.indexOf(params.get('event') || '')] ||
      first.event;
    const field = event.fields.findIndex(({ name }) => name === params.get('field'));
    const threads = new Set((params.get('threads') || '').split('_'));
    const range = this.readSpan(params.get('range'));
    /** @type {[number, number][]} */
    const filters = event.fields.map(({ name, values }, index) =>
      [index, values.findIndex(value => value === params.get(FILTER + name))]);
    const state = {
      ...first,
      ...this.readMethods(params),
      event,
      range,
      window:
        params.get('window') === params.get('range') ? range : this.readSpan(params.get('window')),
      threads: new Set([...this.threads.keys()].filter(each => threads.has(this.threads[each]))),
      filters: new Map(filters.filter(([, value]) => value >= 0)),
      kept: this.readKept(params),
      depth: Math.max(0, parseInt(params.get('depth') || '') || 0),
      query: params.get('search') || '',
      origin: among('colour', [...ORIGINS.keys()]) || null,
      inverted: params.has('inverted'),
      grouping: field >= 0 ? field : among('list', Object.keys(GROUPINGS)) || first.grouping,
      sort: among('sort', SORTS) || first.sort,
      reversed: params.has('reversed'),
      order: (FIGURES.find(([figure]) => figure === params.get('order')) || [first.order])[0],
      table: !params.has('table'),
      band: !params.has('requests'),
      theme: among('theme', ['light', 'dark']) || '',
    };

    this.written = this.spell(state);
    if (params.get('event') === this.events[this.profile.events.indexOf(first.event)])
      params.delete('event');
    this.misfit = [...params].some(([key, text]) => key === 'threads' ?
      state.threads.size !== threads.size : this.written.get(key) !== text);
    return state;
  }
}
