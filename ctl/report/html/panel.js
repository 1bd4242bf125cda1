// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The panel beside the graph: chooses what the table lists, and what picking a row does.

import { columnsOfCode, columnsOfValues, rankColumn, sidesOf } from './columns.js';
import { describeWeights, showDetails } from './details.js';
import { button, byId, fill, pressed, remembered, rememberedEach } from './dom.js';
import { meaningOf } from './palette.js';
import { matcherOf, narrow, selectValues } from './selection.js';
import { Table } from './table.js';
import { GROUPINGS, Grouping, linesOf, rowsOfField } from './tallies.js';

/**
 * @typedef {import('./selection.js').Found} Found
 * @typedef {import('./selection.js').Selection} Selection
 * @typedef {import('./state.js').State} State
 * @typedef {import('./tallies.js').Row} Row
 */

/**
 * What a search or a colour asks for, in words.
 * @param {State} state
 */
function spellSearch({ query, origin }) {
  return [query.trim() && `“${query.trim()}”`, origin && meaningOf(origin)].filter(Boolean)
    .join(' in ');
}

export class Panel {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {Grouping} byMethod
   * @param {import('./state.js').Update} update
   */
  constructor(profile, byMethod, update) {
    this.profile = profile;
    this.update = update;
    this.table = new Table(update);
    this.groupings = new Map([['Methods', byMethod]]);
    this.linesOf = remembered(linesOf);
    this.narrow = rememberedEach(narrow);
    this.selectValues = rememberedEach(selectValues);
    this.filtersOf = remembered((/** @type {string} */ json) => new Map(JSON.parse(json)));
    this.rowsOfField = rememberedEach(rowsOfField);
    this.codeOf = remembered(this.code.bind(this));
    this.columnsOf = remembered(this.columns.bind(this));
    this.valuesOf = remembered(this.values.bind(this));
  }

  /** @param {string} name */
  grouping(name) {
    const grouping = this.groupings.get(name) || new Grouping(this.profile, GROUPINGS[name]);

    this.groupings.set(name, grouping);
    return grouping;
  }

  /**
   * A group stays if the search finds any of its methods. A wait or a class has no row, so if it
   * finds only those, the rows are those of their samples.
   * @param {Grouping} grouping
   * @param {Selection} selection
   * @param {Found | null} found
   */
  code(grouping, selection, found) {
    const { groups, groupOfMethod } = grouping;
    const { total } = grouping.sumsOf(selection);
    const wanted = new Uint8Array(groups.length).fill(found ? 0 : 1);

    for (let method = 0; found && method < groupOfMethod.length; method++)
      wanted[groupOfMethod[method]] |= found.methods[method] & ~grouping.tags[method];
    const rows = groups.filter(({ index }) => wanted[index] && total[index]);
    if (!found || rows.length || !selection.leaves.some(node => found.nodes[node]))
      return { rows, within: null };

    const part = grouping.sumsOf(this.narrow(selection, this.profile, found.nodes)).total;
    return { rows: groups.filter(({ index }) => part[index]), within: found.nodes };
  }

  /**
   * @param {State['event']} event
   * @param {Grouping} grouping
   * @param {Uint8Array | null} within by node, the only samples that count
   * @param {Selection[]} sides
   */
  columns(event, grouping, within, ...sides) {
    const sums =
      sides.map(side => grouping.sumsOf(within ? this.narrow(side, this.profile, within) : side));
    const ranked = event.diff && grouping === this.grouping('Methods') &&
      rankColumn(event.diff, this.profile.methods);

    return [...ranked ? [ranked] : [],
      ...columnsOfCode(event, sums, sides.map(side => side.weight))];
  }

  /**
   * A search that finds no value is one for methods, and leaves the values alone.
   * @param {import('./profile.js').Field} field
   * @param {Float64Array} weights by value
   * @param {string} query
   */
  values(field, weights, query) {
    const all = this.rowsOfField(field).filter(({ index }) => weights[index]);
    const matches = matcherOf(query);
    const rows = all.filter(row => matches(row.label));

    return { rows: rows.length ? rows : all, missed: all.length > 0 && !rows.length };
  }

  /**
   * @param {State} state
   * @param {number} picked
   * @param {Selection} selection
   * @param {Selection[]} sides
   */
  showPicked(state, picked, selection, sides) {
    const { event } = state;
    const sums = event.diff ? sides.map(side => this.grouping('Methods').sumsOf(side)) : [];
    const wholes = sides.map(side => side.weight);
    const figures = !sums.length ? [] : [
      ...describeWeights('Self', event, sums.map(({ self }) => self[picked]), wholes),
      ...describeWeights('Total', event, sums.map(({ total }) => total[picked]), wholes),
    ];
    // A deployment moves lines, so a diff has none.
    const lines = event.diff ? [] : this.linesOf(this.profile, selection, picked);

    showDetails(this.profile.methods[picked], figures, lines, selection.weight, state, this.update);
  }

  /**
   * @param {State} state
   * @param {Selection} selection
   * @param {() => Selection[]} sides of each of sidesOf()
   * @param {Found | null} found
   */
  show(state, selection, sides, found) {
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

    byId('panel').classList.toggle('wide', state.event.sides.length > 0);
    byId('details').hidden = picked === null;
    if (picked !== null)
      this.showPicked(state, picked, selection, sides());
    this.table.show(typeof grouping === 'number' ? this.listValues(state, grouping) :
      this.listCode(state, selection, sides(), grouping, found), state);
  }

  /**
   * @param {State} state
   * @param {Selection} selection
   * @param {Selection[]} sides
   * @param {string} name of the grouping
   * @param {Found | null} found
   * @returns {import('./table.js').Listing}
   */
  listCode(state, selection, sides, name, found) {
    const grouping = this.grouping(name);
    const { rows, within } = this.codeOf(grouping, selection, found);
    const columns = this.columnsOf(state.event, grouping, within, ...sides);
    const isQuiet = state.event.diff &&
      !columns.some(({ ranks }) => rows.some(({ index }) => ranks[index] > 0));
    const methods = name === 'Methods';
    const find = (/** @type {Row} */ { key, origin }) => {
      const { path, gem } = this.profile.methods[key];
      const query = name === 'Files' ? path : gem;
      this.update({ query, origin: query ? null : origin, grouping: 'Methods' });
    };

    return {
      rows,
      columns,
      ties: grouping.sumsOf(selection).total,
      heading: name.slice(0, -1),
      remark: !selection.weight ? 'No samples are selected.' :
        within ? `Only the samples with ${spellSearch(state)}:` :
          !rows.length ? `Nothing matches ${spellSearch(state)}. Press Esc to go back.` :
            isQuiet ? 'None of these changes is beyond sampling noise.' : '',
      isChosen: row => methods && row.key === state.picked,
      visit: row => methods && this.update({ picked: row.key }),
      choose: row => methods || find(row),
      open: row => methods ? this.update({ focus: row.key }) : find(row),
    };
  }

  /**
   * @param {State} state
   * @param {number} field
   * @returns {import('./table.js').Listing}
   */
  listValues({ event, range, threads, filters: old, kept, query }, field) {
    // A field's own filter does not bear on its weights, so choosing a value needs no new sums.
    const others = this.filtersOf(JSON.stringify([...old].filter(([other]) => other !== field)));
    const weightsOf = (/** @type {State['event']} */ side) =>
      this.selectValues(side, field, range, threads, others, kept);
    const { name } = event.fields[field];
    const { rows, missed } = this.valuesOf(event.fields[field], weightsOf(event), query);
    const toggle = (/** @type {Row} */ { key }) => {
      const filters = new Map(old).set(field, key);
      if (old.get(field) === key)
        filters.delete(field);
      this.update({ filters });
    };

    return {
      rows,
      columns: columnsOfValues(event, sidesOf(event).map(weightsOf)),
      ties: weightsOf(event),
      heading: name,
      remark: missed ? `No ${name} matches “${query.trim()}”, so all are listed.` :
        rows.length ? '' : 'No samples are selected.',
      isChosen: row => old.get(field) === row.key,
      visit: () => {},
      choose: toggle,
      open: toggle,
    };
  }
}
