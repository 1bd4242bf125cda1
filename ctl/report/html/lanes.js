// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Turns a thread's samples into columns of pixels, and paints them.

import { STATES, colour } from './palette.js';
import { sampleFrom } from './profile.js';

/**
 * @typedef {import('./profile.js').Profile} Profile
 * @typedef {import('./profile.js').ProfileEvent} ProfileEvent
 * @typedef {import('./profile.js').Track} Track
 * @typedef {import('./state.js').Span} Span
 */

/** Several screens' worth. Thousands of threads would otherwise keep hundreds of megabytes. */
const MOST_PICTURES = 100;

/** One event's samples, across a span of time, in so many columns. */
export class Lanes {
  /**
   * @param {Profile} profile
   * @param {ProfileEvent} event
   * @param {Span} span
   * @param {number} columns
   */
  constructor(profile, event, span, columns) {
    this.event = event;
    this.span = span;
    this.columns = columns;
    this.columnTime = (span.to - span.from) / columns;
    this.hasStates = ['cpu', 'wall', 'parked', 'gc'].includes(event.type) && event.unit === 'ns';
    this.methodOfNode = profile.doing;
    this.stateOfMethod = Uint8Array.from(profile.methods, ({ origin }) =>
      Math.max(0, STATES.indexOf(event.idle ? 'sleep' : event.type === 'gc' ? 'gc' : origin)));
    this.tracks = new Map(event.tracks.map(track => [track.thread, track]));
    /** @type {Map<Track, HTMLCanvasElement>} */
    this.pictures = new Map();
    /** @type {Map<Track, HTMLCanvasElement>} the same, of only the owners in `mask` */
    this.keptPictures = new Map();
    /** @type {Uint8Array | null} */
    this.mask = null;
    this.theme = '';

    /** The weight that fills a column. Counts, and fibers that wait at once, go by the busiest. */
    this.full = event.unit === 'ns' && event.type !== 'parked' ? this.columnTime :
      event.tracks.reduce((most, track) => Math.max(most, this.peakOf(track)), 0);
  }

  /** @param {Track} track */
  peakOf(track) {
    const bins = this.bin(track, null);

    for (let i = this.columns; i < bins.length; i++)
      bins[i % this.columns] += bins[i];
    return bins.reduce((a, b) => Math.max(a, b), 0);
  }

  /**
   * @param {Track} track
   * @param {number} sample
   */
  stateOf(track, sample) {
    return this.stateOfMethod[this.methodOfNode[track.node[sample]]];
  }

  /**
   * A count, or the length of a call, does not say what the thread was doing.
   * @param {number} state
   */
  colourOf(state) {
    if (this.event.idle)
      return 'lane-idle';
    return this.hasStates ? `lane-${STATES[state]}` : 'accent';
  }

  /**
   * The weight of each state in each column. A tick is spread over the time that it stands for.
   * @param {Track} track
   * @param {Uint8Array | null} mask by owner, the samples that count
   */
  bin(track, mask) {
    const { span, columns, columnTime } = this;
    const timed = this.event.unit === 'ns';
    const bins = new Float32Array(columns * (timed ? STATES.length : 1));

    for (let i = sampleFrom(track, span.from); i < track.time.length; i++) {
      if (mask && !mask[track.owner[i]])
        continue;

      const end = (track.time[i] - span.from) / columnTime;
      if (!timed) {
        if (end > columns)
          break;
        bins[Math.min(Math.floor(end), columns - 1)] += track.weight[i];
        continue;
      }

      const start = Math.max(0, end - track.weight[i] / columnTime);
      const base = this.stateOf(track, i) * columns;
      for (let column = Math.floor(start); column < Math.min(end, columns); column++)
        bins[base + column] += (Math.min(end, column + 1) - Math.max(start, column)) * columnTime;
    }
    return bins;
  }

  /**
   * A thread's lane, if it has samples.
   * @param {number} thread
   * @param {number} height
   * @param {Uint8Array | null} mask by owner, the samples that it shows
   */
  pictureOf(thread, height, mask) {
    const track = this.tracks.get(thread);
    if (!track)
      return null;

    const pictures = mask ? this.keptPictures : this.pictures;
    if (this.theme !== colour('paper') || pictures.size > MOST_PICTURES) {
      this.pictures.clear();
      this.keptPictures.clear();
    } else if (mask && mask !== this.mask) {
      this.keptPictures.clear();
    }
    this.theme = colour('paper');
    this.mask = mask || this.mask;
    const picture = pictures.get(track) || this.paint(this.bin(track, mask), height);
    pictures.set(track, picture);
    return picture;
  }

  /**
   * Stacks each column's states. What is there at all gets a pixel, but for sleep.
   * @param {Float32Array} bins
   * @param {number} height
   */
  paint(bins, height) {
    const { columns } = this;
    const picture = Object.assign(document.createElement('canvas'), { width: columns, height });
    const pen = /** @type {CanvasRenderingContext2D} */ (picture.getContext('2d'));
    const used = new Float32Array(columns);

    for (let state = 0; state < bins.length / columns; state++) {
      const least = this.event.type === 'gc' ? height : Number(STATES[state] !== 'sleep');
      const heightAt = (/** @type {number} */ column) => {
        const weight = bins[state * columns + column];
        return weight &&
          Math.min(Math.max(least, Math.round(height * weight / this.full)), height - used[column]);
      };

      pen.fillStyle = colour(this.colourOf(state));
      for (let start = 0, end = 1; start < columns; start = end++) {
        const bar = heightAt(start);
        while (end < columns && used[end] === used[start] && heightAt(end) === bar)
          end++;
        if (bar)
          pen.fillRect(start, height - used[start] - bar, end - start, bar);
        used.fill(used[start] + bar, start, end);
      }
    }
    return picture;
  }

  /**
   * The sample at a time, or within so many columns of it.
   * @param {number} thread
   * @param {number} time
   * @param {number} columns
   */
  sampleAt(thread, time, columns) {
    const track = this.tracks.get(thread);
    if (!track)
      return null;

    const slack = columns * this.columnTime;
    const sample = sampleFrom(track, time - slack);
    const start = track.time[sample] - (this.event.unit === 'ns' ? track.weight[sample] : 0);
    return start <= time + slack ? { lanes: this, track, sample } : null;
  }
}
