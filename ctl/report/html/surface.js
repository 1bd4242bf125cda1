// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A canvas that scrolls over a picture of any height, of which only the visible part is painted.

import { element, hideTip, oncePerFrame } from './dom.js';

export class Surface {
  /**
   * @param {HTMLElement} scroller
   * @param {() => void} paint
   */
  constructor(scroller, paint) {
    this.scroller = scroller;
    this.canvas = document.createElement('canvas');
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.picture = element('div', 'picture', this.canvas);
    this.repaint = oncePerFrame(paint);
    this.width = 0;
    this.height = 0;
    this.top = 0;

    scroller.append(this.picture);
    scroller.addEventListener('scroll', () => {
      hideTip();
      this.repaint();
    });
    scroller.addEventListener('blur', hideTip);
    this.canvas.addEventListener('pointerleave', hideTip);
    new ResizeObserver(this.repaint).observe(scroller);
  }

  /** @param {number} height of the whole picture */
  setHeight(height) {
    this.picture.style.height = `${height}px`;
  }

  /** Clears the canvas, and returns a pen whose origin is the canvas's own corner. */
  begin() {
    const { canvas, pen, scroller } = this;

    this.width = scroller.clientWidth;
    this.height = scroller.clientHeight;
    this.top = Math.round(scroller.scrollTop);
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${this.height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = getComputedStyle(scroller).font;
    pen.textBaseline = 'middle';
    return pen;
  }

  /**
   * Where on the canvas the pointer is.
   * @param {MouseEvent} event
   */
  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();

    return { x: event.clientX - left, y: event.clientY - top };
  }

  /**
   * @param {string} text
   * @param {number} width
   */
  fits(text, width) {
    return this.pen.measureText(text).width <= width;
  }

  /**
   * Writes as much of a text as fits.
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  write(text, x, y, width) {
    if (!this.fits(text, width)) {
      const characters = [...text];
      const cut = (/** @type {number} */ length) => `${characters.slice(0, length).join('')}…`;
      let low = 0, high = characters.length;
      while (high - low > 1) {
        const middle = (low + high) >>> 1;
        if (this.fits(cut(middle), width))
          low = middle;
        else
          high = middle;
      }
      text = low > 1 ? cut(low) : '';
    }
    this.pen.fillText(text, x, y);
  }
}

/**
 * Scrolls as little as shows a row.
 * @param {HTMLElement} scroller
 * @param {number} top
 * @param {number} height
 */
export function reveal(scroller, top, height) {
  scroller.scrollTop =
    Math.min(top, Math.max(scroller.scrollTop, top + height - scroller.clientHeight));
}
