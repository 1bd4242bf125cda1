// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Starts the page: keeps the state, shows it in every view, and takes the keys that work anywhere.

import { Band } from './band.js';
import { CallTree } from './calls.js';
import { byId, hideTip, onKey, oncePerFrame, pressed, remembered } from './dom.js';
import { FlameGraph } from './flame.js';
import { followTheme } from './palette.js';
import { Panel } from './panel.js';
import { unpackProfile } from './profile.js';
import { search, select } from './selection.js';
import { firstState, nextState, stepBack } from './state.js';
import { showChoices, showEvents, showLegend, showNotices, showTitle, showTotals }
  from './summary.js';
import { Grouping, originsOf } from './tallies.js';
import { Timeline } from './timeline.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').ProfileEvent} ProfileEvent
 * @typedef {import('./state.js').State} State
 */

/** @type {ProfileEvent} */
const NO_EVENT = {
  name: '', type: '', unit: 'count', lasts: false, weight: 0, loss: null, lossTimes: [],
  fields: [], tracks: [],
};

/** Showing a change takes longer than this only on a large profile. */
const SLOW_MS = 50;
const MANY_NODES = 100000;
const REST_MS = 120;

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    const { events, stacks } = profile;
    const renderSoon = oncePerFrame(() => this.keepUp());

    this.profile = profile;
    this.state = firstState(events.find(event => event.weight) ||
      events.find(event => event.loss) || events[0] || NO_EVENT);
    /** @type {import('./state.js').Update} */
    this.update = changes => {
      this.state = nextState(this.state, changes);
      renderSoon();
    };
    this.shown = this.state;
    /** Whether the last range took long to show; at first, a guess. */
    this.slow = stacks.count > MANY_NODES;
    this.resting = 0;
    this.switchTheme = followTheme(renderSoon);

    this.byMethod = new Grouping(profile, null);
    this.graph = new FlameGraph(byId('graph'), profile, this.update);
    this.timeline = new Timeline(byId('timeline'), profile, this.state, this.update);
    this.panel = new Panel(profile, this.byMethod, this.update);
    this.band = profile.requests && new Band(profile, profile.requests, this.state, this.update);
    this.searchBox = /** @type {HTMLInputElement} */ (byId('search'));
    this.help = /** @type {HTMLDialogElement} */ (byId('help'));

    // Each of these passes over all samples or all stacks.
    this.select = remembered(select);
    this.search = remembered(search);
    this.originsOf = remembered(originsOf);
    this.weightWith = remembered(stacks.weightWith.bind(stacks));
    this.treeOf = remembered((/** @type {ConstructorParameters<typeof CallTree>} */ ...args) =>
      new CallTree(...args));
    this.unreadableOf = remembered(this.unreadable.bind(this));

    showTitle(profile);
    this.listen();
  }

  /** @param {ProfileEvent} event */
  unreadable(event) {
    const { profile } = this;
    const unknown = search(profile, '', 'unknown');
    if (!unknown || !unknown.includes(1))
      return 0;

    const { self } = select(profile, event, null, new Set(), new Map(), null);
    return profile.stacks.weightWith(unknown, self);
  }

  /** Where the graph cannot follow a drag frame by frame, it waits until the pointer rests. */
  keepUp() {
    const { state } = this;

    clearTimeout(this.resting);
    if (state.dragging && this.slow) {
      showChoices(this.profile, state, this.update);
      this.timeline.show(state, this.timeline.byThread);
      this.resting = setTimeout(() => this.render(), REST_MS);
    } else {
      this.render();
    }
  }

  render() {
    const start = performance.now();
    const { profile, state, update } = this;
    const { event } = state;
    const selection =
      this.select(profile, event, state.range, state.threads, state.filters, state.kept);
    const found = this.search(profile, state.query, state.origin);
    const tree = this.treeOf(profile, selection, state.inverted, state.focus);
    const origins = this.originsOf(profile, selection, this.byMethod.rowsOf(selection));

    showEvents(profile, state, update);
    showNotices(profile, event, this.unreadableOf(event), update);
    showChoices(profile, state, update);
    showTotals(event, selection, found && this.weightWith(found, selection.self));
    showLegend(origins, selection.weight, state, update);
    pressed(byId('invert'), state.inverted);
    pressed(byId('show-table'), state.table);
    if (this.searchBox.value !== state.query)
      this.searchBox.value = state.query;
    byId('timeline').hidden = !profile.threads.length;
    byId('nothing').hidden = Boolean(tree.root.weight);
    byId('nothing').textContent =
      event.weight ? 'No samples are selected. Press Esc to go back.' : 'No samples.';

    if (this.band)
      this.band.show(state);
    this.panel.show(state, selection, found);
    this.timeline.show(state, selection.byThread);
    this.graph.show({ state, tree, found, whole: selection.weight });
    if (state.range && state.range !== this.shown.range)
      this.slow = performance.now() - start > SLOW_MS;
    this.shown = state;
  }

  /** @returns {Record<string, () => void>} by key */
  commands() {
    const { state, update } = this;
    const focusOn = (/** @type {boolean} */ inverted) =>
      state.picked !== null && update({ focus: state.picked, inverted });
    const events = this.profile.events.slice(0, 9)
      .map((event, index) => [index + 1, () => update({ event })]);

    return {
      ...Object.fromEntries(events),
      ...this.band && this.band.commands(),
      '/': () => {
        this.searchBox.focus();
        this.searchBox.select();
      },
      '?': () => this.help.showModal(),
      'ArrowDown': () => byId('graph').focus(),
      'Escape': () => update(stepBack(state)),
      'c': () => focusOn(true),
      'd': this.switchTheme,
      'f': () => focusOn(false),
      'g': () => byId('graph').focus(),
      'i': () => update({ inverted: !state.inverted }),
      'l': () => byId('timeline').focus(),
      'm': () => byId('rows').focus(),
      't': () => update({ table: !state.table }),
      'z': () => update({ window: state.range === state.window ? null : state.range }),
    };
  }

  listen() {
    const { searchBox } = this;

    for (const control of document.querySelectorAll('[aria-keyshortcuts]'))
      control.addEventListener('click', () =>
        this.commands()[control.getAttribute('aria-keyshortcuts') || '']());
    this.help.addEventListener('click', () => this.help.close());
    searchBox.addEventListener('input', () => this.update({ query: searchBox.value }));
    // A view acts on what it shows, so it catches up first. A held key may skip steps instead.
    addEventListener('keydown', event => {
      hideTip();
      if (this.shown !== this.state && !event.repeat)
        this.render();
    }, { capture: true });
    addEventListener('keydown', event => {
      if (event.target === searchBox)
        onKey(event, {
          Enter: () => byId(this.state.table ? 'rows' : 'graph').focus(),
          Escape: () => {
            this.update({ query: '' });
            byId('graph').focus();
          },
        });
      else if (!this.help.open)
        onKey(event, this.commands());
    });
  }
}

new Page(unpackProfile(byId('profile').textContent || '')).render();
