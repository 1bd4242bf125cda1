// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The view of requests: their names beside a plot of their durations, and what picking one does.

import { byId, element, fill, onKey, pressed, remembered } from './dom.js';
import { Endpoints } from './endpoints.js';
import { Plot } from './plot.js';
import { nameKept } from './requests.js';
import { spellCount, spellWeight } from './spell.js';

/**
 * @typedef {import('./requests.js').Kept} Kept
 * @typedef {import('./requests.js').Requests} Requests
 * @typedef {import('./state.js').State} State
 */

/**
 * What the figures cannot know.
 * @param {Requests} requests
 */
function doubtsOf({ period, names, count, whole }) {
  const parts = count - whole.reduce((sum, each) => sum + each, 0);

  return [
    `A duration may be off by ${spellWeight(period, 'ns')} at each end.`,
    names.some(({ glimpses }) => glimpses) &&
      'Shorter requests can go unseen; < and > mark the figures that this biases.',
    parts && `${spellCount(parts, 'request')} seen only in part: hollow, and in no percentile.`,
  ].filter(Boolean).join(' ');
}

export class Band {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {Requests} requests
   * @param {State} state
   * @param {import('./state.js').Update} update
   */
  constructor(profile, requests, state, update) {
    this.profile = profile;
    this.requests = requests;
    this.state = state;
    this.update = update;
    this.endpoints = new Endpoints(requests,
      name => update({ kept: name === null ? null : requests.keepName(name) }),
      order => update({ order }));
    this.plot = new Plot(byId('plot'), requests, profile.duration, request => {
      const { kept } = this.state;
      if (kept && request === this.one)
        update({ kept: kept.outer });
      else
        this.keepOne(request);
    });
    this.showPicked = remembered(this.describe.bind(this));

    byId('doubts').title = byId('doubts').textContent = doubtsOf(requests);
    byId('show-band').hidden = byId('band-help').hidden = false;
    byId('plot').addEventListener('keydown', event => onKey(event, {
      ArrowUp: () => this.endpoints.chooseNext(-1),
      ArrowDown: () => this.endpoints.chooseNext(1),
      ArrowLeft: () => this.keepOne(requests.neighbour(this.named, this.one, -1)),
      ArrowRight: () => this.keepOne(requests.neighbour(this.named, this.one, 1)),
    }));
  }

  get named() { return nameKept(this.state.kept); }

  get one() {
    const { kept } = this.state;

    return kept && kept.kind === 'one' ? kept.key : null;
  }

  get hasTenth() { return Boolean(this.state.kept && this.state.kept.kind === 'tenth'); }

  /** @param {State} state */
  show(state) {
    this.state = state;
    byId('band').hidden = !state.band;
    pressed(byId('show-band'), state.band);
    pressed(byId('tenth'), this.hasTenth);
    this.showPicked(this.one);
    this.endpoints.show(this.named && this.named.key, state.order);
    this.plot.show(state.kept);
  }

  /**
   * The ids are text that can be copied, to look for in a log.
   * @param {number | null} request
   */
  describe(request) {
    const [id, trace] = request === null ? [] : this.requests.idsOf(request);

    fill(byId('picked'), request === null ?
      [element('span', 'faint', 'Click a dot to keep that request')] :
      ['id ', element('span', 'code', id), trace && ' · trace ', element('span', 'code', trace)]);
  }

  /**
   * A slow request may have done nothing but wait, so the first pick goes from cpu to wall.
   * @param {Kept} kept
   * @param {Partial<State>} changes
   */
  keepSlow(kept, changes) {
    const { event } = this.state;
    const wall = (event.type === 'cpu' || event.idle) && this.state.kept === this.named &&
      this.profile.events.find(each => each.type === 'wall');

    this.update({ ...changes, kept, event: wall || event });
  }

  /** @param {number} request */
  keepOne(request) {
    const { from, to, period } = this.requests;
    const margin = Math.ceil(Math.max(period, (to[request] - from[request]) / 10, 1));
    const window = {
      from: Math.max(0, from[request] - margin),
      to: Math.min(this.profile.duration + 1, to[request] + margin),
    };

    this.keepSlow(this.requests.keepOne(this.named, request),
      { window, range: null, threads: new Set() });
  }

  /** @returns {Record<string, () => void>} by key */
  commands() {
    return {
      p: () => byId('plot').focus(),
      r: () => this.update({ band: !this.state.band }),
      s: () => this.hasTenth ? this.update({ kept: this.named }) :
        this.keepSlow(this.requests.keepTenth(this.named), {}),
    };
  }
}
