// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The table of requests by name. Only the rows in sight are elements.

import { button, byId, element, fill, hideTip, remembered, showTip, swatch } from './dom.js';
import { spellShare, spellWeight, splitName } from './spell.js';
import { reveal } from './surface.js';

/**
 * @typedef {import('./requests.js').Endpoint} Endpoint
 * @typedef {'seen' | 'p50' | 'p99' | 'longest' | 'total'} Figure
 */

/** In pixels, as in page.css. */
const ENDPOINT_HEIGHT = 22;

/** @type {[Figure, string][]} */
export const FIGURES =
  [['seen', 'Seen'], ['p50', 'p50'], ['p99', 'p99'], ['longest', 'Longest'], ['total', 'Time']];

/** @type {Record<string, string>} by the names of timing.c */
const COST_COLOURS = {
  'CPU': 'running', 'GC': 'gc', 'GVL': 'gvl', 'locks': 'lock', 'I/O': 'io', 'SQL': 'sql',
  'sleep': 'sleep', 'preempted': 'preempted', 'other': 'blocked',
};

/** @param {string} cost */
function costSwatch(cost) {
  return swatch(`lane-${COST_COLOURS[cost]}`);
}

/**
 * One that is only a bound has a < or a >, as in the text format.
 * @param {Endpoint} endpoint
 * @param {Figure} figure
 */
function spellFigure(endpoint, figure) {
  const text = spellWeight(endpoint[figure], figure === 'seen' ? 'count' : 'ns');

  if (figure === 'p50' || figure === 'p99')
    return endpoint.whole ? `${endpoint.glimpses ? '<' : ''}${text}` : '–';
  return (figure === 'seen' && endpoint.glimpses) || (figure === 'longest' && endpoint.longer) ?
    `>${text}` : text;
}

export class Endpoints {
  /**
   * @param {import('./requests.js').Requests} requests
   * @param {(name: number | null) => void} choose
   * @param {(order: Figure) => void} sort
   */
  constructor(requests, choose, sort) {
    this.requests = requests;
    this.choose = choose;
    this.sort = sort;
    this.showOrder = remembered(this.sortBy.bind(this));
    this.scroller = byId('endpoint-rows');
    this.sheet = element('div', '');
    this.order = requests.names.map((_, name) => name);
    /** @type {number | null} */
    this.chosen = null;

    this.scroller.append(this.sheet);
    this.scroller.addEventListener('scroll', () => this.paint());
    this.sheet.style.height = `${this.order.length * ENDPOINT_HEIGHT}px`;
    this.sheet.addEventListener('click', event => {
      const name = this.nameAt(event);
      choose(name === this.chosen ? null : name);
    });
    this.sheet.addEventListener('pointermove', event =>
      showTip(event.clientX, event.clientY, this.describe(requests.names[this.nameAt(event)])));
    this.sheet.addEventListener('pointerleave', hideTip);
    new ResizeObserver(() => this.paint()).observe(this.scroller);
    byId('cost-legend').append(...requests.costs
      .filter((_, i) => requests.names.some(({ costs }) => costs[i]))
      .flatMap(cost => [costSwatch(cost), cost]));
  }

  /**
   * @param {number | null} chosen
   * @param {Figure} order
   */
  show(chosen, order) {
    this.showOrder(order);
    if (chosen === this.chosen)
      return;
    this.chosen = chosen;
    if (chosen !== null)
      reveal(this.scroller, this.order.indexOf(chosen) * ENDPOINT_HEIGHT, ENDPOINT_HEIGHT);
    this.paint();
  }

  /** @param {MouseEvent} event */
  nameAt(event) {
    const row = (event.clientY - this.sheet.getBoundingClientRect().top) / ENDPOINT_HEIGHT;

    return this.order[Math.min(Math.max(Math.floor(row), 0), this.order.length - 1)];
  }

  /** @param {Figure} by */
  sortBy(by) {
    const { names } = this.requests;
    const headings = [element('span', 'name', 'Request'), ...FIGURES.map(([figure, text]) => {
      const heading = button('', () => this.sort(figure), text);
      if (figure === by)
        heading.setAttribute('aria-sort', 'descending');
      return heading;
    }), element('span', 'split', 'Spent on')];

    for (const heading of headings)
      heading.setAttribute('role', 'columnheader');
    fill(byId('endpoint-columns'), headings);
    this.order.sort((a, b) => names[b][by] - names[a][by] || a - b);
    this.scroller.scrollTop = 0;
    this.paint();
  }

  /**
   * The kinds of time that a name has: each one's name, amount and colour.
   * @param {Endpoint} endpoint
   */
  splitOf({ costs }) {
    return this.requests.costs
      .map((cost, i) => ({ cost, time: costs[i], mark: costSwatch(cost) }))
      .filter(({ time }) => time);
  }

  /** @param {Endpoint} endpoint */
  describe(endpoint) {
    return [
      element('div', 'label code', endpoint.name),
      ...this.splitOf(endpoint).map(({ cost, time, mark }) =>
        element('div', '', mark, `${cost} ${spellShare(time, endpoint.total)}`)),
    ];
  }

  /** @param {number} name */
  row(name) {
    const endpoint = this.requests.names[name];
    const split = this.splitOf(endpoint).map(({ time, mark }) => {
      mark.style.width = `${100 * time / endpoint.total}%`;
      return mark;
    });
    const [rest, tail] = splitName(endpoint.name);
    const made = element('div', 'endpoint',
      element('span', 'name', element('span', 'code rest', rest), element('span', 'code', tail)),
      ...FIGURES.map(([figure]) => element('span', '', spellFigure(endpoint, figure))),
      element('span', 'split', ...split));

    made.setAttribute('role', 'row');
    made.setAttribute('aria-selected', String(name === this.chosen));
    for (const cell of made.children)
      cell.setAttribute('role', 'gridcell');
    return made;
  }

  paint() {
    const first = Math.max(0, Math.floor(this.scroller.scrollTop / ENDPOINT_HEIGHT));
    const count = Math.ceil(this.scroller.clientHeight / ENDPOINT_HEIGHT) + 1;

    this.sheet.style.paddingTop = `${first * ENDPOINT_HEIGHT}px`;
    this.sheet.replaceChildren(...this.order.slice(first, first + count).map(this.row, this));
  }

  /**
   * Above the first name is none.
   * @param {number} direction
   */
  chooseNext(direction) {
    const current = this.chosen === null ? -1 : this.order.indexOf(this.chosen);
    const row = Math.min(current + direction, this.order.length - 1);

    this.choose(row < 0 ? null : this.order[row]);
  }
}
