// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A dot for each request, by its start and its duration. Requests too close to tell apart share
// the dot of the slowest, so a million take no more drawing than the plot has room for.

import { element, hideTip, remembered, showTip } from './dom.js';
import { colour } from './palette.js';
import { nameKept } from './requests.js';
import { roundStep, spellMoment, spellWeight } from './spell.js';
import { Surface } from './surface.js';

/** @typedef {import('./requests.js').Kept} Kept */

// In pixels.
const AXIS_WIDTH = 64, AXIS_HEIGHT = 18, PLOT_MARGIN = 10, MOMENT_SPACING = 100, LEVEL_SPACING = 18;
const DOT_SIZE = 4, CELL_SIZE = 2, POINTER_REACH = 8;
const UNKEPT_DOT_ALPHA = 0.5;
/** The axis of durations is logarithmic, so it has to start somewhere. */
const SHORTEST_PLOTTED = 1000;

export class Plot {
  /**
   * @param {HTMLElement} scroller
   * @param {import('./requests.js').Requests} requests
   * @param {number} duration of the profile
   * @param {(request: number) => void} choose
   */
  constructor(scroller, requests, duration, choose) {
    this.requests = requests;
    this.duration = duration;
    this.logs = new Float32Array(requests.duration)
      .map(time => Math.log(Math.max(time, SHORTEST_PLOTTED)));
    this.surface = new Surface(scroller, () => this.paint());
    this.scopeOf = remembered(this.scope.bind(this));
    this.dotsOf = remembered(this.dots.bind(this));
    this.theme = '';
    /** @type {Kept | null} */
    this.kept = null;

    const { canvas } = this.surface;
    canvas.addEventListener('pointermove', event => this.hover(event));
    canvas.addEventListener('click', event => {
      const request = this.requestAt(event);
      if (request !== null)
        choose(request);
    });
  }

  /** @param {Kept | null} kept */
  show(kept) {
    if (kept === this.kept && this.theme === colour('paper'))
      return;
    this.kept = kept;
    this.theme = colour('paper');
    this.paint();
  }

  /**
   * The requests that are plotted, and the logarithms at the foot and the head of the axis.
   * @param {Kept | null} named
   */
  scope(named) {
    const all = this.requests.among(named);
    let low = Infinity, high = -Infinity;

    for (const request of all) {
      low = Math.min(low, this.logs[request]);
      high = Math.max(high, this.logs[request]);
    }
    // Equal durations would leave the axis no length, and near ones would look far apart.
    const room = Math.max(0, Math.log(4) - (high - low)) / 2;
    return { all, low: low - room, high: high + room };
  }

  /** @param {number} time */
  xOf(time) {
    const length = this.surface.width - AXIS_WIDTH - PLOT_MARGIN;

    return AXIS_WIDTH + length * time / (this.duration + 1);
  }

  /**
   * @param {number} log of a duration
   * @param {{low: number, high: number}} scope
   */
  yOf(log, { low, high }) {
    return PLOT_MARGIN +
      (this.surface.height - AXIS_HEIGHT - 2 * PLOT_MARGIN) * (high - log) / (high - low);
  }

  /**
   * Those that are kept come last, and so lie on top.
   * @param {Kept | null} kept
   * @param {number} width
   * @param {number} height
   */
  dots(kept, width, height) {
    const { logs, requests: { from, duration, firstOwner } } = this;
    const scope = this.scopeOf(nameKept(kept));
    const columns = Math.ceil(width / CELL_SIZE);
    const cells = new Int32Array(columns * Math.ceil(height / CELL_SIZE)).fill(-1);
    const isKept = (/** @type {number} */ request) => kept ? kept.mask[firstOwner + request] : 1;

    for (const request of scope.all) {
      const cell = Math.floor(this.yOf(logs[request], scope) / CELL_SIZE) * columns +
        Math.floor(this.xOf(from[request]) / CELL_SIZE);
      const rival = cells[cell];
      if (rival < 0 || (isKept(request) - isKept(rival) || duration[request] - duration[rival]) > 0)
        cells[cell] = request;
    }
    return Array.from(cells.filter(request => request >= 0), request => ({
      request, lit: isKept(request), x: this.xOf(from[request]), y: this.yOf(logs[request], scope),
    })).sort((a, b) => a.lit - b.lit);
  }

  get shownDots() { return this.dotsOf(this.kept, this.surface.width, this.surface.height); }

  paint() {
    const { kept, requests } = this;
    const pen = this.surface.begin();
    if (this.surface.width <= AXIS_WIDTH + PLOT_MARGIN)
      return;

    this.paintAxes();
    for (const { request, lit, x, y } of this.shownDots) {
      const alone = lit && kept && kept.kind === 'one';
      const size = alone ? 2 * DOT_SIZE : DOT_SIZE;
      pen.fillStyle = pen.strokeStyle = colour(alone ? 'alarm' : lit ? 'accent' : 'faint');
      pen.globalAlpha = lit ? 1 : UNKEPT_DOT_ALPHA;
      if (requests.whole[request])
        pen.fillRect(x - size / 2, y - size / 2, size, size);
      else
        pen.strokeRect(x - size / 2 - 0.5, y - size / 2 - 0.5, size + 1, size + 1);
    }
  }

  paintAxes() {
    const { pen, width, height } = this.surface;
    const scope = this.scopeOf(nameKept(this.kept));
    const step = roundStep(this.duration * MOMENT_SPACING / Math.max(1, width - AXIS_WIDTH));
    const foot = height - AXIS_HEIGHT;

    pen.textAlign = 'right';
    for (let level = roundStep(Math.exp(scope.low) / 1.1), last = Infinity;
      Math.log(level) <= scope.high + 0.1; level = roundStep(level * 1.5)) {
      const y = Math.round(this.yOf(Math.log(level), scope));
      if (last - y < LEVEL_SPACING)
        continue;
      last = y;
      pen.fillStyle = colour('rule');
      pen.fillRect(AXIS_WIDTH, y, width - AXIS_WIDTH - PLOT_MARGIN, 1);
      pen.fillStyle = colour('faint');
      pen.fillText(spellWeight(level, 'ns').replace(/\.0+ /, ' '), AXIS_WIDTH - 8, y);
    }
    pen.textAlign = 'left';
    pen.fillStyle = colour('faint');
    for (let time = 0; time <= this.duration && this.xOf(time) < width - AXIS_WIDTH; time += step) {
      pen.fillRect(Math.round(this.xOf(time)), foot, 1, 7);
      pen.fillText(spellMoment(time, step, this.duration), this.xOf(time) + 4, foot + 8);
    }
  }

  /** @param {MouseEvent} event */
  requestAt(event) {
    const point = this.surface.pointOf(event);
    let nearest = null, reach = POINTER_REACH;

    for (const { request, x, y } of this.shownDots) {
      const distance = Math.hypot(x - point.x, y - point.y);
      if (distance <= reach)
        [nearest, reach] = [request, distance];
    }
    return nearest;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { requests } = this;
    const request = this.requestAt(event);

    this.surface.canvas.style.cursor = request === null ? '' : 'pointer';
    if (request === null) {
      hideTip();
      return;
    }
    const { name, whole, p50 } = requests.names[requests.name[request]];
    const moment = spellMoment(requests.from[request], this.duration / 1000, this.duration);
    showTip(event.clientX, event.clientY, [
      element('div', 'label code', name),
      element('div', '', `${requests.spellDuration(request)}, at ${moment}`),
      element('div', 'faint', whole ? `p50 of this name: ${spellWeight(p50, 'ns')}` : ''),
      element('div', 'faint code', requests.idsOf(request)[0]),
    ]);
  }
}
