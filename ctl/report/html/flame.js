// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Draws the flame graph, and lets the pointer and the keyboard move in it.

import { pathTo } from './calls.js';
import { shadeOfChange } from './change.js';
import { element, hideTip, onKey, remembered, showTip } from './dom.js';
import { describeMethod, describeWeights } from './details.js';
import { colour, shadeOf } from './palette.js';
import { splitLabel } from './spell.js';
import { NO_ZOOM } from './state.js';
import { Surface, reveal } from './surface.js';

/**
 * @typedef {import('./calls.js').Call} Call
 * @typedef {{start: number, weight: number}} Extent
 *
 * @typedef {object} Scene
 * @property {import('./state.js').State} state
 * @property {import('./calls.js').CallTree} tree
 * @property {Uint8Array | null} found by method
 * @property {() => import('./calls.js').CallTree[]} trees the same tree for each of sidesOf()
 * @property {() => number[]} wholes for each of those, the weight that shares are of
 */

const FRAME_HEIGHT = 20;
/** In pixels. Narrower frames are drawn as one grey block, and are not opened. */
const NARROWEST_FRAME = 1;
const NARROWEST_LABEL = 24;
const ZOOM_MS = 140;
const CALLERS_IN_SIGHT = 3;

export class FlameGraph {
  /**
   * @param {HTMLElement} scroller
   * @param {import('./profile.js').Profile} profile
   * @param {import('./state.js').Update} update
   */
  constructor(scroller, profile, update) {
    this.profile = profile;
    this.update = update;
    this.shades = profile.methods.map(shadeOf);
    this.surface = new Surface(scroller, () => this.paint());
    /** @type {Scene | null} */
    this.scene = null;
    /** @type {Extent} what fills the width now, which trails the zoom while that moves */
    this.extent = { start: 0, weight: 1 };
    this.motion = { from: this.extent, since: -Infinity };
    /** @type {Call[][]} what is drawn, by depth */
    this.rows = [];
    /** @type {Call | null} */
    this.hovered = null;
    /** The path to the keyboard's frame. */
    this.cursor = NO_ZOOM;
    /** @type {(...shown: unknown[]) => void} */
    this.paintAnew = remembered(() => this.paint());

    const { canvas } = this.surface;
    canvas.addEventListener('pointermove', event => this.hover(this.callAt(event), event));
    canvas.addEventListener('pointerleave', event => this.hover(null, event));
    canvas.addEventListener('click', event => this.zoomTo(this.callAt(event)));
    scroller.addEventListener('keydown', event => this.steer(event));
    scroller.addEventListener('focus', this.surface.repaint);
    scroller.addEventListener('blur', this.surface.repaint);
  }

  /** @param {Scene} scene */
  show(scene) {
    const old = this.scene;

    if (old && old.tree === scene.tree && old.state.zoom !== scene.state.zoom &&
        !matchMedia('(prefers-reduced-motion)').matches)
      this.motion = { from: this.extent, since: performance.now() };
    if (old && old.tree !== scene.tree)
      hideTip();
    if (old && (old.tree.inverted !== scene.tree.inverted || old.state.focus !== scene.state.focus))
      this.surface.scroller.scrollTop = 0;
    this.scene = scene;
    this.paintAnew(scene.tree, scene.found, scene.state.zoom, scene.state.picked, colour('paper'));
  }

  get depth() { return Math.round(this.surface.scroller.scrollTop / FRAME_HEIGHT); }

  /** Scrolls to where the state says or, failing that, to the frame that fills the width. */
  restore() {
    if (!this.scene)
      return;

    const { scroller } = this.surface, { state, tree } = this.scene;
    const zoomed = tree.follow(state.zoom).depth;
    const inSight = (zoomed + 1) * FRAME_HEIGHT < scroller.clientHeight;
    this.cursor = state.zoom;
    scroller.scrollTop = FRAME_HEIGHT * (state.depth || (inSight ? 0 : zoomed - CALLERS_IN_SIGHT));
    this.surface.repaint();
  }

  /** @param {Extent} goal */
  advance(goal) {
    const { from, since } = this.motion;
    const left = Math.max(0, 1 - (performance.now() - since) / ZOOM_MS) ** 3;

    this.extent = {
      start: goal.start + (from.start - goal.start) * left,
      weight: goal.weight + (from.weight - goal.weight) * left,
    };
    if (left)
      this.surface.repaint();
  }

  /**
   * The left edge and the width of what is on the canvas.
   * @param {Extent} extent
   */
  place({ start, weight }) {
    const { width } = this.surface;
    const scale = width / this.extent.weight;
    const left = Math.max(0, (start - this.extent.start) * scale);

    return [left, Math.min(width, (start + weight - this.extent.start) * scale) - left];
  }

  /**
   * Finds the calls that are wide enough, down to a screen below the visible ones.
   * @param {Scene} scene
   * @returns {(Extent & {depth: number})[]} the blocks of narrower ones
   */
  layOut({ tree }) {
    const { top, height, width } = this.surface;
    const narrowest = NARROWEST_FRAME * this.extent.weight / width;
    const blocks = [];
    let row = [tree.root];

    for (this.rows = []; row.length && this.rows.length * FRAME_HEIGHT < top + 2 * height;) {
      const depth = this.rows.push(row);
      row = [];
      for (const call of this.rows[depth - 1]) {
        const block = { start: call.start, weight: 0, depth };
        for (const child of tree.childrenOf(call)) {
          if (child.weight < narrowest) {
            block.weight += child.weight;
          } else {
            block.start += child.weight;
            if (this.place(child)[1] > NARROWEST_FRAME / 2)
              row.push(child);
          }
        }
        if (block.weight)
          blocks.push(block);
      }
    }
    // Until its bottom is in sight, the graph may be as deep as the deepest stack.
    const depth = row.length ? this.profile.stacks.maxDepth : this.rows.length;
    this.surface.setHeight((depth + 1) * FRAME_HEIGHT);
    return blocks;
  }

  paint() {
    const { scene, surface } = this;
    if (!scene)
      return;

    const pen = surface.begin();
    if (!scene.tree.root.weight) {
      this.rows = [];
      surface.setHeight(0);
      return;
    }

    const zoomed = scene.tree.follow(scene.state.zoom);
    this.advance(zoomed);
    pen.fillStyle = colour('dimmed');
    for (const block of this.layOut(scene)) {
      const [left, width] = this.place(block);
      if (width > 0)
        pen.fillRect(left, block.depth * FRAME_HEIGHT - surface.top, width, FRAME_HEIGHT - 1);
    }

    const first = Math.max(0, Math.floor(surface.top / FRAME_HEIGHT));
    const last = Math.ceil((surface.top + surface.height) / FRAME_HEIGHT);
    const cursor = surface.scroller.matches(':focus-visible') && scene.tree.follow(this.cursor);
    for (const call of this.rows.slice(first, last).flat()) {
      pen.globalAlpha = call.depth < zoomed.depth ? 0.55 : 1;
      this.paintCall(scene, call, call === cursor);
    }
  }

  /**
   * @param {Scene} scene
   * @param {Call} call
   * @param {boolean} atCursor
   */
  paintCall({ state, found, trees }, call, atCursor) {
    const { pen, top } = this.surface;
    const [left, span] = this.place(call);
    const width = span > 3 ? span - 1 : span;
    const y = call.depth * FRAME_HEIGHT - top;
    const dimmed = !call.parent || (found && !found[call.method]);

    pen.fillStyle = colour(dimmed ? 'dimmed' : !state.event.diff ? this.shades[call.method] :
      shadeOfChange(trees().map(tree => tree.amountAt(call)), state.event.diff));
    pen.fillRect(left, y, width, FRAME_HEIGHT - 1);
    if (atCursor || call === this.hovered || call.method === state.picked) {
      const line = Math.min(atCursor ? 2.5 : 1.5, width / 2);
      pen.strokeStyle = colour(atCursor ? 'accent' : 'ink');
      pen.lineWidth = line;
      pen.strokeRect(left + line / 2, y + line / 2, width - line, FRAME_HEIGHT - 1 - line);
    }
    if (width >= NARROWEST_LABEL) {
      pen.fillStyle = colour(dimmed ? 'faint' : 'ink');
      const label = call.parent ? this.profile.methods[call.method].label : 'all';
      const [, owner, name] = splitLabel(label);
      const text = [label, `…${owner}${name}`].find(each => this.surface.fits(each, width - 7));
      this.surface.write(text || name, left + 4, y + FRAME_HEIGHT / 2, width - 7);
    }
  }

  /**
   * The call under the pointer, even in a grey block, which a click then opens up.
   * @param {MouseEvent} event
   */
  callAt(event) {
    const { x, y } = this.surface.pointOf(event);
    const depth = Math.floor((y + this.surface.top) / FRAME_HEIGHT);
    const at = this.extent.start + this.extent.weight * x / this.surface.width;
    const isThere = (/** @type {Call} */ call) => call.start <= at && at < call.start + call.weight;
    const caller = (this.rows[depth - 1] || []).find(isThere);

    return (caller ? caller.children || [] : this.rows[depth] || []).find(isThere) || null;
  }

  /**
   * @param {Call | null} call
   * @param {MouseEvent} event
   */
  hover(call, event) {
    if (call !== this.hovered)
      this.surface.repaint();
    this.hovered = call;
    this.surface.canvas.style.cursor = call ? 'pointer' : '';
    if (call && this.scene)
      showTip(event.clientX, event.clientY, this.describe(this.scene, call));
    else
      hideTip();
  }

  /**
   * @param {Scene} scene
   * @param {Call} call
   */
  describe({ state, tree, trees, wholes }, call) {
    const figures = (/** @type {string} */ name, /** @type {number[]} */ weights) =>
      describeWeights(name, state.event, weights, wholes());
    const totals = figures('Total', trees().map(each => each.amountAt(call)));
    if (!call.parent)
      return [element('div', 'label', 'all'), ...totals];

    return [...describeMethod(this.profile.methods[call.method]), ...totals,
      ...tree.inverted ? [] : figures('Self', trees().map(each => each.selfAt(call)))];
  }

  /** @param {Call | null} call */
  zoomTo(call) {
    if (!call)
      return;
    this.cursor = pathTo(call);
    this.update({ zoom: this.cursor, picked: call.parent ? call.method : null });
  }

  /**
   * Moves the cursor. The zoom follows if the frame would be out of sight, or too narrow to see.
   * @param {Scene} scene
   * @param {Call | null | undefined} call
   */
  moveTo(scene, call) {
    if (!call)
      return;

    const { scroller } = this.surface;
    const zoomed = scene.tree.follow(scene.state.zoom);
    const inside = call.start >= zoomed.start && call.start < zoomed.start + zoomed.weight;
    const visible = call.depth < zoomed.depth ? this.place(call)[1] > NARROWEST_FRAME :
      inside && this.place(call)[1] >= 3 * NARROWEST_FRAME;

    this.cursor = pathTo(call);
    this.update({ picked: call.parent ? call.method : null, ...!visible && { zoom: this.cursor } });
    reveal(scroller, call.depth * FRAME_HEIGHT, FRAME_HEIGHT);

    const { left, top } = scroller.getBoundingClientRect();
    showTip(left + (visible ? this.place(call)[0] : 0),
      top + (call.depth + 0.5) * FRAME_HEIGHT - scroller.scrollTop, this.describe(scene, call));
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    const { scene } = this;
    if (!scene)
      return;

    const call = scene.tree.follow(this.cursor);
    const siblings = call.parent ? scene.tree.childrenOf(call.parent) : [];
    onKey(event, {
      ArrowUp: () => this.moveTo(scene, call.parent),
      ArrowDown: () => this.moveTo(scene, scene.tree.childrenOf(call)[0]),
      ArrowLeft: () => this.moveTo(scene, siblings[siblings.indexOf(call) - 1]),
      ArrowRight: () => this.moveTo(scene, siblings[siblings.indexOf(call) + 1]),
      Enter: () => this.zoomTo(call),
      Backspace: () => this.zoomTo(scene.tree.follow(scene.state.zoom).parent),
    });
  }
}
