// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A lane for each thread, in which the reader picks threads and drags out a range of time.

import { element, hideTip, onKey, remembered, showTip, swatch } from './dom.js';
import { Lanes } from './lanes.js';
import { STATES, colour, isTag, meaningOf } from './palette.js';
import { roundStep, spellMoment, spellWeight } from './spell.js';
import { ROOT } from './stacks.js';
import { Surface, reveal } from './surface.js';

/**
 * @typedef {import('./profile.js').ProfileEvent} ProfileEvent
 * @typedef {import('./state.js').Span} Span
 * @typedef {import('./state.js').State} State
 */

// In pixels.
const RULER_HEIGHT = 22, LANE_HEIGHT = 24, STRIP_HEIGHT = 4;
const NAMES_WIDTH = 264, NARROWEST_WITH_WEIGHTS = 200, WEIGHT_WIDTH = 64, TICK_SPACING = 90;
/** A press that moves less than this is a click. */
const SHORTEST_DRAG = 3;
/** The arrow keys move a range by this part of the timeline. */
const KEY_STEP = 1 / 20;
const FRAMES_IN_TIP = 4;
/** Where the pointer is on no sample, the tooltip takes one that is this near. */
const COLUMNS_IN_REACH = 2;
/** What is outside the kept requests stays in sight, since it may be what they waited for. */
const UNKEPT_ALPHA = 0.15;

export class Timeline {
  /**
   * @param {HTMLElement} scroller
   * @param {import('./profile.js').Profile} profile
   * @param {State} state
   * @param {import('./state.js').Update} update
   */
  constructor(scroller, profile, state, update) {
    this.profile = profile;
    this.state = state;
    this.update = update;
    this.byThread = new Float64Array(profile.threads.length);
    this.whole = { from: 0, to: profile.duration + 1 };
    this.severalProcesses = profile.threads.some(({ pid }) => pid !== profile.threads[0].pid);
    this.surface = new Surface(scroller, () => this.paint());
    this.surface.setHeight(RULER_HEIGHT + profile.threads.length * LANE_HEIGHT);
    this.layersOf = remembered(this.layers.bind(this));
    /** @type {(...shown: unknown[]) => void} */
    this.paintAnew = remembered(() => this.paint());
    /** @type {number | null} the x at which a drag began */
    this.anchor = null;

    const { canvas } = this.surface;
    canvas.addEventListener('pointerdown', event => this.press(event));
    canvas.addEventListener('pointermove', event => this.move(event));
    canvas.addEventListener('lostpointercapture', () => {
      this.anchor = null;
      update({ dragging: false });
    });
    scroller.addEventListener('keydown', event => this.steer(event));
  }

  /**
   * @param {State} state
   * @param {Float64Array} byThread the weight of each
   */
  show(state, byThread) {
    if (state.kept && state.kept !== this.state.kept)
      this.revealBusy(byThread);
    this.state = state;
    this.byThread = byThread;
    this.paintAnew(byThread, state.range, state.window, colour('paper'));
  }

  /**
   * A server's first lanes are its housekeeping, so this scrolls to the first that is busy.
   * @param {Float64Array} byThread
   */
  revealBusy(byThread) {
    const { scroller } = this.surface;
    const most = byThread.reduce((a, b) => Math.max(a, b), 0);
    const top = byThread.findIndex(weight => weight > most / 2) * LANE_HEIGHT;

    if (top < scroller.scrollTop ||
        top + RULER_HEIGHT + LANE_HEIGHT > scroller.scrollTop + scroller.clientHeight)
      scroller.scrollTop = top;
  }

  get span() { return this.state.window || this.whole; }

  get left() { return Math.min(NAMES_WIDTH, Math.round(this.surface.width / 2.5)); }

  get columns() { return Math.max(1, this.surface.width - this.left); }

  /** @param {number} time */
  xOf(time) {
    const { from, to } = this.span;

    return this.left + this.columns * Math.min(Math.max((time - from) / (to - from), 0), 1);
  }

  /** @param {number} x */
  timeAt(x) {
    const { from, to } = this.span;

    return Math.round(
      from + (to - from) * Math.min(Math.max((x - this.left) / this.columns, 0), 1));
  }

  /**
   * What a lane holds: the event itself, GC pauses above it, and the thread's state below.
   * @param {ProfileEvent} event
   * @param {Span} span
   * @param {number} columns
   */
  layers(event, span, columns) {
    const { events } = this.profile;
    const other = (/** @type {string} */ type) =>
      event.type !== type && events.find(each => each.type === type && each.lasts);
    // A wall's idle part follows it among the events, and lies behind it in the lane.
    const partsOf = (/** @type {ProfileEvent} */ shown) => {
      const at = events.indexOf(shown) - Number(shown.idle);
      return events[at + 1] && events[at + 1].idle ? [events[at + 1], events[at]] : [shown];
    };
    const layer = (/** @type {ProfileEvent} */ shown, /** @type {number} */ top,
      /** @type {number} */ height) =>
      partsOf(shown).map(part =>
        ({ lanes: new Lanes(this.profile, part, span, columns), top, height }));
    const gc = other('gc'), wall = other('wall');
    const top = 2 + (gc ? STRIP_HEIGHT : 0), bottom = LANE_HEIGHT - 1 - (wall ? STRIP_HEIGHT : 0);

    return [
      ...gc ? layer(gc, 2, STRIP_HEIGHT) : [],
      ...layer(event, top, bottom - top),
      ...wall ? layer(wall, bottom, STRIP_HEIGHT) : [],
    ];
  }

  paint() {
    const { surface, state } = this;
    const pen = surface.begin();
    const first = Math.max(0, Math.floor(surface.top / LANE_HEIGHT));

    for (let thread = first; thread < this.profile.threads.length; thread++) {
      const top = RULER_HEIGHT + thread * LANE_HEIGHT - surface.top;
      if (top > surface.height)
        break;
      this.paintLane(thread, top);
    }
    this.paintRuler();
    if (!state.range)
      return;

    const from = this.xOf(state.range.from), to = this.xOf(state.range.to);
    pen.fillStyle = colour('veil');
    pen.fillRect(this.left, RULER_HEIGHT, from - this.left, surface.height);
    pen.fillRect(to, RULER_HEIGHT, surface.width - to, surface.height);
    pen.fillStyle = colour('accent');
    pen.fillRect(from, 0, 1, surface.height);
    pen.fillRect(to - 1, 0, 1, surface.height);
    pen.fillRect(from, 0, to - from, 2);
  }

  /**
   * @param {number} thread
   * @param {number} top
   */
  paintLane(thread, top) {
    const { surface, state, left } = this;
    const { pen } = surface;
    const { pid, name } = this.profile.threads[thread];
    const middle = top + LANE_HEIGHT / 2 + 1;

    if (state.threads.has(thread)) {
      pen.fillStyle = colour('chosen');
      pen.fillRect(0, top, left, LANE_HEIGHT);
    }
    pen.fillStyle = colour('rule');
    pen.fillRect(0, top, surface.width, 1);

    const alpha = !state.threads.size || state.threads.has(thread) ? 1 : 0.35;
    pen.globalAlpha = alpha;
    pen.fillStyle = colour('ink');
    const weightWidth = left < NARROWEST_WITH_WEIGHTS ? 0 : WEIGHT_WIDTH;
    surface.write(this.severalProcesses ? `${pid} · ${name}` : name, 12, middle,
      left - weightWidth - 16);
    pen.fillStyle = colour('faint');
    pen.textAlign = 'right';
    if (weightWidth)
      pen.fillText(spellWeight(this.byThread[thread], state.event.unit), left - 8, middle);
    pen.textAlign = 'left';
    pen.imageSmoothingEnabled = false;
    for (const layer of this.layersOf(state.event, this.span, this.columns)) {
      for (const mask of state.kept ? [null, state.kept.mask] : [null]) {
        const picture = layer.lanes.pictureOf(thread, layer.height, mask);
        pen.globalAlpha = state.kept && !mask ? alpha * UNKEPT_ALPHA : alpha;
        if (picture)
          pen.drawImage(picture, left, top + layer.top);
      }
    }
    pen.globalAlpha = 1;
  }

  paintRuler() {
    const { pen, width } = this.surface;
    const { from, to } = this.span;
    const step = roundStep((to - from) * TICK_SPACING / this.columns);

    pen.fillStyle = colour('paper');
    pen.fillRect(0, 0, width, RULER_HEIGHT);
    pen.fillStyle = colour('faint');
    this.surface.write(this.state.range ? 'Threads' : 'Threads · drag to pick a time', 12,
      RULER_HEIGHT / 2 + 1, this.left - 20);
    for (let tick = 0; tick <= this.columns / TICK_SPACING; tick++) {
      const time = (Math.ceil(from / step) + tick) * step;
      const x = Math.round(this.xOf(time));
      if (time < to) {
        pen.fillRect(x, RULER_HEIGHT - 7, 1, 7);
        this.surface.write(spellMoment(time, step, this.profile.duration), x + 4,
          RULER_HEIGHT / 2 + 1, x + TICK_SPACING / 2 < width ? TICK_SPACING : 0);
      }
    }

    pen.fillStyle = colour('alarm');
    for (const time of this.state.event.lossTimes) {
      if (time >= from && time < to)
        pen.fillRect(Math.min(this.xOf(time), width - 3), RULER_HEIGHT - 6, 3, 6);
    }
  }

  /**
   * The thread at a point of the canvas, and how far down its lane the point is.
   * @param {number} y
   */
  laneAt(y) {
    const down = y + this.surface.top - RULER_HEIGHT;
    const thread = Math.floor(down / LANE_HEIGHT);

    return y >= RULER_HEIGHT && thread < this.profile.threads.length ?
      { thread, down: down % LANE_HEIGHT } : null;
  }

  /** @param {PointerEvent} event */
  press(event) {
    const { x, y } = this.surface.pointOf(event);
    const lane = this.laneAt(y);

    if (event.button)
      return;
    if (x >= this.left) {
      this.anchor = x;
      this.surface.canvas.setPointerCapture(event.pointerId);
      this.update({ range: null, dragging: true });
    } else if (lane) {
      const old = this.state.threads;
      const adding = event.shiftKey || event.ctrlKey || event.metaKey;
      const threads = new Set(adding || (old.size === 1 && old.has(lane.thread)) ? old : []);
      if (!threads.delete(lane.thread))
        threads.add(lane.thread);
      this.update({ threads });
    }
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { x, y } = this.surface.pointOf(event);
    const lane = this.laneAt(y);

    this.surface.canvas.style.cursor = x < this.left && this.anchor === null ? 'pointer' : 'text';
    hideTip();
    if (this.anchor !== null) {
      const [from, to] = [Math.min(x, this.anchor), Math.max(x, this.anchor)]
        .map(edge => this.timeAt(edge));
      const dragged = Math.abs(x - this.anchor) >= SHORTEST_DRAG && from < to;
      this.update({ range: dragged ? { from, to } : null });
    } else if (lane) {
      const thread = this.profile.threads[lane.thread];
      showTip(event.clientX, event.clientY, [
        element('div', 'label', thread.name),
        element('div', 'faint', `pid ${thread.pid}, tid ${thread.tid}`),
        ...x < this.left ? [] : this.describeMoment(lane, this.timeAt(x)),
      ]);
    }
  }

  /**
   * @param {{thread: number, down: number}} lane
   * @param {number} time
   */
  describeMoment({ thread, down }, time) {
    const layers = this.layersOf(this.state.event, this.span, this.columns);
    const there = layers.find(({ top, height }) => down < top + height) ||
      layers[layers.length - 1];
    const parts = layers.filter(({ top }) => top === there.top).reverse();
    const found = [0, COLUMNS_IN_REACH]
      .flatMap(reach => parts.map(part => part.lanes.sampleAt(thread, time, reach))).find(Boolean);
    const moment = `at ${spellMoment(time, there.lanes.columnTime, this.profile.duration)}`;
    if (!found)
      return [element('div', 'faint', moment)];

    const { lanes, track, sample } = found, { event } = lanes;
    const state = lanes.stateOf(track, sample);
    const what = event.idle ? 'Idle' : lanes.hasStates ? meaningOf(STATES[state]) : event.name;
    const length = event.lasts ? ` for ${spellWeight(track.weight[sample], 'ns')}` : '';
    const fields = event.fields
      .map(({ name, values }, field) => [name, values[track.values[field][sample]]])
      .filter(([name, value]) =>
        ['request', 'sql'].includes(name) ? !value.startsWith('(no ') :
          !['wall', 'parked'].includes(event.type))
      .map(pair => pair.join(': '));
    return [
      element('div', 'part', swatch(lanes.colourOf(state)), what, `${length}, ${moment}`),
      element('div', 'faint', fields.join(', ')),
      element('div', 'part code', ...this.innermost(track.node[sample])),
    ];
  }

  /**
   * The first frames of a stack and, if those are all native code, the method that led to them.
   * @param {number} node
   */
  innermost(node) {
    const { stacks, methods } = this.profile;
    const lines = [];
    let inRuby = false, skipped = false;

    for (; node !== ROOT && !(inRuby && lines.length >= FRAMES_IN_TIP);
      node = stacks.parent[node]) {
      const method = methods[stacks.method[node]];
      if (isTag(method))
        continue;
      inRuby = inRuby || (!method.native && method.origin !== 'gc');
      if (inRuby || lines.length < FRAMES_IN_TIP)
        lines.push(element('div', '', skipped ? '… ' : '', swatch(method.origin), method.label));
      else
        skipped = true;
    }
    return lines;
  }

  /**
   * Moves the range or, to stretch it, only its end. The first key makes one.
   * @param {number} direction
   * @param {boolean} stretch
   */
  slide(direction, stretch) {
    const { span } = this, { range } = this.state;
    const step = Math.ceil((span.to - span.from) * KEY_STEP);

    if (!range) {
      this.update({ range: { from: span.from, to: span.from + step } });
      return;
    }
    const by = Math.min(direction * step, span.to - range.to);
    if (stretch) {
      this.update({ range: range.to + by > range.from ? { ...range, to: range.to + by } : range });
    } else {
      const shift = Math.max(by, span.from - range.from);
      this.update({ range: { from: range.from + shift, to: range.to + shift } });
    }
  }

  /** @param {number} direction */
  pickNext(direction) {
    const [current = -1] = this.state.threads;
    const thread = Math.min(current + direction, this.profile.threads.length - 1);

    this.update({ threads: new Set(thread < 0 ? [] : [thread]) });
    reveal(this.surface.scroller, thread * LANE_HEIGHT, RULER_HEIGHT + LANE_HEIGHT);
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    onKey(event, {
      ArrowLeft: () => this.slide(-1, event.shiftKey),
      ArrowRight: () => this.slide(1, event.shiftKey),
      ArrowUp: () => this.pickNext(-1),
      ArrowDown: () => this.pickNext(1),
    });
  }
}
