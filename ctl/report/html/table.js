// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The sortable table. Only the rows in sight are elements.

import { button, byId, element, fill, onKey, oncePerFrame, remembered, swatch } from './dom.js';
import { splitName } from './spell.js';
import { reveal } from './surface.js';

/**
 * @typedef {import('./tallies.js').Row} Row
 * @typedef {import('./columns.js').Column} Column
 *
 * @typedef {object} Listing
 * @property {Row[]} rows
 * @property {Column[]} columns
 * @property {Float64Array} ties by the index of a row, what orders those of equal rank
 * @property {string} heading of the labels
 * @property {string} remark why these are the rows, or why there are none
 * @property {(row: Row) => boolean} isChosen
 * @property {(row: Row) => void} visit for a row that the cursor reaches
 * @property {(row: Row) => void} choose for a click, after `visit`
 * @property {(row: Row) => void} open for Enter
 */

/** In pixels, as in page.css. */
const ROW_HEIGHT = 24;

/**
 * @param {Row[]} rows
 * @param {Float64Array | null} ranks null to go by label
 * @param {Float64Array} ties
 * @param {boolean} reversed
 */
function sortRows(rows, ranks, ties, reversed) {
  const byLabel = (/** @type {Row} */ a, /** @type {Row} */ b) =>
    Number(a.label > b.label) - Number(a.label < b.label);
  const sorted = [...rows].sort(!ranks ? byLabel : ({ index: a }, { index: b }) =>
    ranks[b] - ranks[a] || ties[b] - ties[a] || a - b);

  return reversed ? sorted.reverse() : sorted;
}

export class Table {
  /** @param {import('./state.js').Update} update */
  constructor(update) {
    this.update = update;
    this.scroller = byId('rows');
    this.sheet = element('div', 'sheet');
    this.sorted = remembered(sortRows);
    this.paintRows = remembered(this.rowsInSight.bind(this));
    this.repaint = oncePerFrame(() => this.paint());
    /** @type {Listing | null} */
    this.listing = null;
    /** @type {Row[]} */
    this.rows = [];
    this.cursor = -1;

    this.scroller.append(this.sheet);
    this.scroller.addEventListener('scroll', () => this.paint());
    this.scroller.addEventListener('keydown', event => this.steer(event));
    this.sheet.addEventListener('click', event => this.click(event));
    new ResizeObserver(() => this.paint()).observe(this.scroller);
  }

  /**
   * @param {Listing} listing
   * @param {import('./state.js').State} state
   */
  show(listing, { sort, reversed }) {
    const { columns } = listing, old = this.rows;
    const named = (/** @type {string} */ name) => columns.find(each => each.name === name);
    const by = sort === 'label' ? null : named(sort) || named('self');
    const heading = (/** @type {string} */ name, /** @type {string} */ classes,
      /** @type {string} */ text) => {
      const sorts = name === (by ? by.name : 'label');
      const made =
        button(classes, () => this.update({ sort: name, reversed: sorts && !reversed }), text);
      made.setAttribute('role', 'columnheader');
      if (sorts)
        made.setAttribute('aria-sort', reversed === !by ? 'descending' : 'ascending');
      return made;
    };

    this.listing = listing;
    this.rows = this.sorted(listing.rows, by ? by.ranks : null, listing.ties, reversed);
    // Other rows are read from the top.
    if (this.rows !== old &&
        (this.rows.length !== old.length || this.rows.some((row, i) => row !== old[i]))) {
      this.cursor = -1;
      this.scroller.scrollTop = 0;
    }
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    byId('remark').textContent = listing.remark;
    fill(byId('columns'), [
      ...columns.map(column => heading(column.name, `weight ${column.shape}`, column.heading)),
      heading('label', 'name', listing.heading),
    ]);
    this.paint();
  }

  revealChosen() {
    const { listing } = this;

    this.cursor = listing ? this.rows.findIndex(listing.isChosen) : -1;
    reveal(this.scroller, this.cursor * ROW_HEIGHT, ROW_HEIGHT);
    this.paint();
  }

  paint() {
    const { listing, scroller } = this;
    if (!listing)
      return;

    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT));
    const count = Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 1;
    this.paintRows(listing, first, count, this.cursor);
  }

  /**
   * @param {Listing} listing
   * @param {number} first
   * @param {number} count
   * @param {number} cursor
   */
  rowsInSight(listing, first, count, cursor) {
    this.sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.sheet.replaceChildren(...this.rows.slice(first, first + count).map((row, i) => {
      const [rest, tail] = splitName(row.label);
      const name = element('span', 'name', row.origin && swatch(row.origin),
        element('span', 'code rest', rest), element('span', 'code', tail),
        element('span', 'faint', row.note));
      const cells = listing.columns.map(({ cell, shape }) => {
        const figure = cell(row.index);
        figure.className += ` ${shape}`;
        if (shape.includes('slim'))
          figure.title = figure.lastChild?.textContent || '';
        return figure;
      });
      const made = element('div', first + i === cursor ? 'row cursor' : 'row', ...cells, name);

      name.title = row.label;
      made.setAttribute('role', 'row');
      made.setAttribute('aria-selected', String(listing.isChosen(row)));
      for (const cell of made.children)
        cell.setAttribute('role', 'gridcell');
      return made;
    }));
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.listing || !this.rows.length)
      return;
    this.cursor = Math.min(Math.max(index, 0), this.rows.length - 1);
    reveal(this.scroller, this.cursor * ROW_HEIGHT, ROW_HEIGHT);
    this.listing.visit(this.rows[this.cursor]);
    this.repaint();
  }

  /** @param {MouseEvent} event */
  click(event) {
    const index = Math.floor((event.clientY - this.sheet.getBoundingClientRect().top) / ROW_HEIGHT);

    this.moveTo(index);
    if (this.listing && this.rows[index])
      this.listing.choose(this.rows[index]);
  }

  /** @param {KeyboardEvent} event */
  steer(event) {
    const { listing, cursor } = this;
    const page = Math.floor(this.scroller.clientHeight / ROW_HEIGHT);

    onKey(event, {
      ArrowUp: () => this.moveTo(cursor - 1),
      ArrowDown: () => this.moveTo(cursor + 1),
      PageUp: () => this.moveTo(cursor - page),
      PageDown: () => this.moveTo(cursor + page),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(Infinity),
      Enter: () => listing && this.rows[cursor] && listing.open(this.rows[cursor]),
    });
  }
}
