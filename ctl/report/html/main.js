// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Starts the page: keeps the state, shows it in every view, and takes the keys that work anywhere.

import { Address } from './address.js';
import { Band } from './band.js';
import { CallTree } from './calls.js';
import { sidesOf } from './columns.js';
import { byId, hideTip, onKey, oncePerFrame, pressed, remembered, rememberedEach } from './dom.js';
import { FlameGraph } from './flame.js';
import { SYSTEM_IS_DARK, isDark, showTheme } from './palette.js';
import { Panel } from './panel.js';
import { NO_EVENT, unpackProfile } from './profile.js';
import { search, select, weightIn } from './selection.js';
import { firstState, nextState, stepBack } from './state.js';
import { showChangeLegend, showChoices, showEvents, showLegend, showMatched, showNotices, showTitle,
  showTotals } from './summary.js';
import { Grouping, originsOf } from './tallies.js';
import { Timeline } from './timeline.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').ProfileEvent} ProfileEvent
 * @typedef {import('./state.js').State} State
 */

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
      const { event } = this.state;
      this.state = nextState(this.state, changes);
      if (this.state.event !== event)
        this.dropAbsent();
      renderSoon();
    };
    this.shown = this.state;
    /** Whether the last range took long to show; at first, a guess. */
    this.slow = stacks.count > MANY_NODES;
    this.resting = 0;
    this.scrolling = 0;
    /** Whether a key is repeating. Like a drag, that is one step for Back. */
    this.holding = false;
    this.address = new Address(profile, this.state);
    SYSTEM_IS_DARK.addEventListener('change', renderSoon);

    this.byMethod = new Grouping(profile, null);
    this.graph = new FlameGraph(byId('graph'), profile, this.update);
    this.timeline = new Timeline(byId('timeline'), profile, this.state, this.update);
    this.panel = new Panel(profile, this.byMethod, this.update);
    this.band = profile.requests && new Band(profile, profile.requests, this.state, this.update);
    this.searchBox = /** @type {HTMLInputElement} */ (byId('search'));
    this.help = /** @type {HTMLDialogElement} */ (byId('help'));

    // Each of these passes over all samples or all stacks.
    this.select = rememberedEach(select);
    this.search = remembered(search);
    this.originsOf = remembered(originsOf);
    this.weightIn = rememberedEach(weightIn);
    this.treeOf = rememberedEach((/** @type {ConstructorParameters<typeof CallTree>} */ ...args) =>
      new CallTree(...args));
    this.unreadableOf = rememberedEach(this.unreadable.bind(this));
    // Each of these has the whole page laid out anew.
    this.showEvents = remembered(showEvents);
    this.showNotices = remembered(showNotices);
    this.showLegend = remembered(showLegend);

    showTitle(profile);
    this.listen();
  }

  /** @param {ProfileEvent} event */
  unreadable(event) {
    const { profile } = this;
    const unknown = profile.methods.some(({ origin }) => origin === 'unknown') &&
      search(profile, '', 'unknown');

    return unknown ?
      weightIn(select(event, profile, null, new Set(), new Map(), null), unknown.nodes) : 0;
  }

  /** @param {ProfileEvent} event the state's, or one of its sides */
  selectionOf(event) {
    const { range, threads, filters, kept } = this.state;

    return this.select(event, this.profile, range, threads, filters, kept);
  }

  /** A method stays picked in another event only if it has samples there. */
  dropAbsent() {
    const { event, picked, focus, inverted } = this.state;
    const has = (/** @type {number | null} */ method) => method === null ||
      this.profile.stacks.nodesOf(method).some(node => this.selectionOf(event).total[node]);

    this.state = nextState(this.state, {
      picked: has(picked) ? picked : null,
      focus: has(focus) ? focus : null,
      inverted: has(focus) && inverted,
    });
  }

  /** Shows what the address says: at the start, and after Back or Forward. */
  restore() {
    this.state = this.address.read();
    this.render();
    const { threads, event } = this.state;
    this.timeline.revealBusy(this.selectionOf(event).byThread
      .map((weight, thread) => threads.size ? Number(threads.has(thread)) : weight));
    this.graph.restore();
    if (this.state.picked !== null)
      this.panel.table.revealChosen();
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
    const selection = this.selectionOf(event);
    const sides = () => sidesOf(event).map(side => this.selectionOf(side));
    const found = this.search(profile, state.query, state.origin);
    const searched = event.diff ? sides() : [selection];
    const treeOf = (/** @type {typeof selection} */ each) =>
      this.treeOf(each, profile, state.inverted, state.focus);
    const tree = treeOf(selection);

    if (!state.dragging && !this.holding)
      this.address.write(state);
    showTheme(state.theme);
    this.showEvents(profile, event, update);
    this.showNotices(profile, event, this.unreadableOf(event), this.address.misfit, update);
    showChoices(profile, state, update);
    showTotals(profile, event, selection);
    showMatched(event, searched, found && searched.map(each => this.weightIn(each, found.nodes)));
    if (event.diff)
      showChangeLegend();
    else
      this.showLegend(this.originsOf(profile, selection, this.byMethod.sumsOf(selection).total,
        ['alloc', 'raise'].includes(event.type)), selection.weight, state.origin, update);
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
    this.panel.show(state, selection, sides, found);
    this.timeline.show(state, selection.byThread);
    this.graph.show({
      state,
      tree,
      found: found && found.methods,
      trees: remembered(() => sides().map(treeOf)),
      wholes: () => sides().map(side => side.weight),
    });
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
      'd': () => update({ theme: isDark(state.theme) ? 'light' : 'dark' }),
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
      this.holding = event.repeat;
      if (this.shown !== this.state && !event.repeat)
        this.render();
    }, { capture: true });
    for (const type of ['keyup', 'blur'])
      addEventListener(type, () => {
        if (this.holding)
          this.update({});
        this.holding = false;
      });
    byId('graph').addEventListener('scroll', () => {
      clearTimeout(this.scrolling);
      this.scrolling = setTimeout(() => {
        this.state = { ...this.state, depth: this.graph.depth };
        this.address.write(this.state);
      }, REST_MS);
    });
    addEventListener('popstate', () => this.restore());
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

new Page(unpackProfile(byId('profile').textContent || '')).restore();
