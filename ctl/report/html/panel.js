// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The panel beside the graph: chooses what the table lists, and what picking a row does.

import { showDetails } from './details.js';
import { button, byId, fill, pressed, remembered } from './dom.js';
import { matcherOf } from './selection.js';
import { Table } from './table.js';
import { GROUPINGS, Grouping, linesOf, rowsOfField } from './tallies.js';

/**
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./state.js').State} State
 * @typedef {import('./tallies.js').Row} Row
 */

export class Panel {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {Grouping} byMethod
   * @param {import('./state.js').Update} update
   */
  constructor(profile, byMethod, update) {
    this.profile = profile;
    this.update = update;
    this.table = new Table();
    this.groupings = new Map([['Methods', byMethod]]);
    this.linesOf = remembered(linesOf);
    this.found = remembered(this.keepFound.bind(this));
  }

  /** @param {string} name */
  grouping(name) {
    const grouping = this.groupings.get(name) || new Grouping(this.profile, GROUPINGS[name]);

    this.groupings.set(name, grouping);
    return grouping;
  }

  /**
   * A group stays if the search finds any of its methods.
   * @param {Row[]} rows
   * @param {Grouping} grouping
   * @param {Uint8Array | null} found by method
   */
  keepFound(rows, { groupOfMethod }, found) {
    if (!found)
      return rows;

    const groups = new Set(groupOfMethod.filter((_, method) => found[method]));
    return rows.filter(row => groups.has(groupOfMethod[row.key]));
  }

  /**
   * @param {State} state
   * @param {Selection} selection
   * @param {Uint8Array | null} found by method
   */
  show(state, selection, found) {
    const { grouping, picked } = state;
    const tab = (/** @type {string | number} */ key, /** @type {string} */ text) =>
      pressed(button('tab', () => this.update({ grouping: key }), text), key === grouping);

    byId('panel').hidden = !state.table;
    if (!state.table)
      return;
    fill(byId('groupings'), [
      ...Object.keys(GROUPINGS).map(name => tab(name, name)),
      ...state.event.fields.map((field, index) => tab(index, field.name)),
    ]);

    byId('details').hidden = picked === null;
    if (picked !== null) {
      const lines = this.linesOf(this.profile, selection, picked);
      showDetails(this.profile.methods[picked], lines, selection.weight, state, this.update);
    }
    this.table.show(typeof grouping === 'number' ? this.listValues(state, selection, grouping) :
      this.listCode(state, selection, grouping, found));
  }

  /**
   * @param {State} state
   * @param {Selection} selection
   * @param {string} name of the grouping
   * @param {Uint8Array | null} found by method
   * @returns {import('./table.js').Listing}
   */
  listCode(state, selection, name, found) {
    const methods = name === 'Methods';
    const find = (/** @type {Row} */ { key, origin }) => {
      const { path, gem } = this.profile.methods[key];
      const query = name === 'Files' ? path : gem;
      this.update({ query, origin: query ? null : origin, grouping: 'Methods' });
    };

    return {
      rows: this.found(this.grouping(name).rowsOf(selection), this.grouping(name), found),
      heading: name.slice(0, -1),
      hasSelf: true,
      whole: selection.weight,
      unit: state.event.unit,
      isChosen: row => methods && row.key === state.picked,
      visit: row => methods && this.update({ picked: row.key }),
      choose: row => methods || find(row),
      open: row => methods ? this.update({ focus: row.key }) : find(row),
    };
  }

  /**
   * @param {State} state
   * @param {Selection} selection
   * @param {number} field
   * @returns {import('./table.js').Listing}
   */
  listValues({ event, filters: old, query }, selection, field) {
    const rows = rowsOfField(event.fields[field], selection.byValue[field]);
    const matches = matcherOf(query);
    const toggle = (/** @type {Row} */ { key }) => {
      const filters = new Map(old).set(field, key);
      if (old.get(field) === key)
        filters.delete(field);
      this.update({ filters });
    };

    return {
      rows: rows.filter(row => matches(row.label)),
      heading: event.fields[field].name,
      hasSelf: false,
      whole: rows.reduce((sum, row) => sum + row.total, 0),
      unit: event.unit,
      isChosen: row => old.get(field) === row.key,
      visit: () => {},
      choose: toggle,
      open: toggle,
    };
  }
}
