// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The sortable table. Only the rows in sight are elements.

import { button, byId, element, fill, onKey, remembered, swatch } from './dom.js';
import { spellShare, spellWeight, splitName } from './spell.js';
import { reveal } from './surface.js';

/**
 * @typedef {import('./tallies.js').Row} Row
 * @typedef {'self' | 'total' | 'label'} Column
 *
 * @typedef {object} Listing
 * @property {Row[]} rows
 * @property {string} heading of the labels
 * @property {boolean} hasSelf
 * @property {number} whole the weight that shares are of
 * @property {import('./profile.js').Unit} unit
 * @property {(row: Row) => boolean} isChosen
 * @property {(row: Row) => void} visit for a row that the cursor reaches
 * @property {(row: Row) => void} choose for a click, after `visit`
 * @property {(row: Row) => void} open for Enter
 */

/** In pixels, as in page.css. */
const ROW_HEIGHT = 24;

/**
 * @param {Row[]} rows
 * @param {Column} column
 * @param {boolean} reversed
 */
function sortRows(rows, column, reversed) {
  const byLabel = (/** @type {Row} */ a, /** @type {Row} */ b) =>
    Number(a.label > b.label) - Number(a.label < b.label);
  const sorted = [...rows].sort(column === 'label' ? byLabel :
    (a, b) => b[column] - a[column] || b.total - a.total || a.key - b.key);

  return reversed ? sorted.reverse() : sorted;
}

/**
 * A weight, with its share as a number and as a bar.
 * @param {number} weight
 * @param {number} whole
 * @param {import('./profile.js').Unit} unit
 */
export function weightCell(weight, whole, unit) {
  const cell = element('span', 'weight', element('span', 'faint', spellWeight(weight, unit)),
    element('span', '', spellShare(weight, whole)));

  cell.style.setProperty('--share', `${100 * weight / whole}%`);
  return cell;
}

export class Table {
  constructor() {
    this.scroller = byId('rows');
    this.sheet = element('div', 'sheet');
    this.sorted = remembered(sortRows);
    /** @type {Column} */
    this.column = 'self';
    this.reversed = false;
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

  /** @param {Listing} listing */
  show(listing) {
    if (this.listing && this.listing.heading !== listing.heading)
      this.restart();
    this.listing = listing;
    this.rows = this.sorted(listing.rows, this.column, this.reversed);
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    fill(byId('columns'), [
      ...listing.hasSelf ? [this.heading('self', 'Self')] : [],
      this.heading(listing.hasSelf || this.column === 'total' ? 'total' : 'self', 'Total'),
      this.heading('label', listing.heading),
    ]);
    this.paint();
  }

  restart() {
    this.cursor = -1;
    this.scroller.scrollTop = 0;
  }

  /**
   * @param {Column} column
   * @param {string} text
   */
  heading(column, text) {
    const made = button(column === 'label' ? 'name' : 'weight', () => this.sortBy(column), text);

    made.setAttribute('role', 'columnheader');
    if (column === this.column)
      made.setAttribute('aria-sort',
        this.reversed === (column === 'label') ? 'descending' : 'ascending');
    return made;
  }

  /** @param {Column} column */
  sortBy(column) {
    this.reversed = column === this.column && !this.reversed;
    this.column = column;
    this.restart();
    if (this.listing)
      this.show(this.listing);
  }

  paint() {
    const { listing, scroller } = this;
    if (!listing)
      return;

    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT));
    const count = Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 1;
    this.sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.sheet.replaceChildren(...this.rows.slice(first, first + count).map((row, i) => {
      const [rest, tail] = splitName(row.label);
      const name = element('span', 'name', row.origin && swatch(row.origin),
        element('span', 'code rest', rest), element('span', 'code', tail),
        element('span', 'faint', row.note));
      const made = element('div', first + i === this.cursor ? 'row cursor' : 'row',
        ...listing.hasSelf ? [weightCell(row.self, listing.whole, listing.unit)] : [],
        weightCell(row.total, listing.whole, listing.unit), name);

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
    this.paint();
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
