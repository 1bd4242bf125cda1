// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The flame graph's tree. A call is opened only when it is drawn, since the whole tree, inverted,
// would have a call for every frame of every stack.

import { isTag } from './palette.js';
import { ROOT } from './stacks.js';

/**
 * @typedef {object} Call the frames of one method that are reached through the same methods
 * @property {number} method -1 for the root
 * @property {Call | null} parent
 * @property {number} depth
 * @property {number} start the weight to its left
 * @property {number} weight how wide it is
 * @property {number} amount what it stands for, which is more where callers overlap
 * @property {number[]} nodes those that it merges
 * @property {number[]} brought what each of them brings: a weight, or a place in Nesting
 * @property {Call[] | null} children the heaviest first; null until it is opened
 */

/**
 * @param {number} method
 * @param {Call | null} parent
 * @param {number[]} nodes none or one; an array that grows from none gets room for many
 * @param {number[]} brought
 * @returns {Call}
 */
function newCall(method, parent, nodes, brought) {
  const depth = parent ? parent.depth + 1 : 0;
  const amount = brought[0] || 0;

  return { method, parent, depth, start: 0, weight: 0, amount, nodes, brought, children: null };
}

/** The calls of one method, in an order in which each is followed by those that lie inside it. */
class Nesting {
  /**
   * @param {import('./stacks.js').Stacks} stacks
   * @param {Float64Array} total by node
   * @param {number} method
   */
  constructor(stacks, total, method) {
    const { outerCall } = stacks;
    const nodes = stacks.nodesOf(method).filter(node => total[node]);
    /** By node: first how many lie inside it, then the next free place among those. */
    const room = new Int32Array(stacks.count);

    for (let i = nodes.length - 1; i >= 0; i--)
      room[outerCall[nodes[i]]] += room[nodes[i]] + 1;
    room[ROOT] = 0;

    this.nodes = new Int32Array(nodes.length);
    this.weights = new Float64Array(nodes.length);
    /** By place, the first place that is no longer inside. */
    this.ends = new Int32Array(nodes.length);
    for (const node of nodes) {
      const place = room[outerCall[node]];
      this.nodes[place] = node;
      this.weights[place] = total[node];
      this.ends[place] = room[outerCall[node]] = place + 1 + room[node];
      room[node] = place + 1;
    }
  }

  /**
   * The weight of the stacks that pass through some of the calls, each stack once.
   * @param {number[]} places in rising order
   */
  weightOf(places) {
    let weight = 0, end = 0;

    for (const place of places) {
      if (place >= end) {
        weight += this.weights[place];
        end = this.ends[place];
      }
    }
    return weight;
  }
}

export class CallTree {
  /**
   * @param {import('./selection.js').Selection} selection
   * @param {import('./profile.js').Profile} profile
   * @param {boolean} inverted whether a call's children are its callers
   * @param {number | null} focus the one method to start from
   */
  constructor({ leaves, self, total }, { stacks, methods }, inverted, focus) {
    this.stacks = stacks;
    this.methods = methods;
    this.total = total;
    this.inverted = inverted;
    /** A method that is in a stack twice has two callers there, and the sample counts for both. */
    this.nesting = inverted && focus !== null ? new Nesting(stacks, total, focus) : null;
    /** @type {(Call | null)[]} by method, the children of the call that is being opened */
    this.opening = methods.map(() => null);
    /** @type {WeakMap<Call, Call | null>} by the calls of other trees */
    this.namesakes = new WeakMap();
    this.root = newCall(-1, null, [], []);

    /** @type {Call[]} */
    const children = [];
    if (this.nesting) {
      this.nesting.nodes.forEach((node, place) => this.merge(this.root, children, node, place));
    } else if (focus !== null) {
      for (const node of stacks.nodesOf(focus)) {
        if (total[node] && stacks.outerCall[node] === ROOT)
          this.merge(this.root, children, node, total[node]);
      }
    } else if (inverted) {
      for (const node of leaves)
        this.merge(this.root, children, node, self[node]);
    } else {
      this.mergeCallees(this.root, children, ROOT);
    }
    this.root.weight = this.root.amount = this.weigh(children);
    this.arrange(this.root, children, 1);
  }

  /**
   * @param {Call} parent
   * @param {Call[]} children
   * @param {number} node
   * @param {number} brought
   */
  merge(parent, children, node, brought) {
    const method = this.stacks.method[node];
    const child = this.opening[method];

    if (child) {
      child.amount += brought;
      child.nodes.push(node);
      child.brought.push(brought);
    } else {
      children.push(this.opening[method] = newCall(method, parent, [node], [brought]));
    }
  }

  /**
   * @param {Call} parent
   * @param {Call[]} children
   * @param {number} node
   */
  mergeCallees(parent, children, node) {
    const { firstChild, nextSibling } = this.stacks;

    for (let child = firstChild[node]; child !== ROOT; child = nextSibling[child]) {
      if (this.total[child])
        this.merge(parent, children, child, this.total[child]);
    }
  }

  /**
   * Settles the amounts of calls that have been merged, and returns their sum.
   * @param {Call[]} children
   */
  weigh(children) {
    let sum = 0;

    for (const child of children) {
      if (this.nesting)
        child.amount = this.nesting.weightOf(child.brought);
      sum += child.amount;
    }
    return sum;
  }

  /**
   * @param {Call} parent
   * @param {Call[]} children
   * @param {number} scale from their amounts to their widths
   */
  arrange(parent, children, scale) {
    let { start } = parent;

    children.sort((a, b) => b.amount - a.amount || a.method - b.method);
    for (const child of children) {
      this.opening[child.method] = null;
      child.start = start;
      child.weight = child.amount * scale;
      start += child.weight;
    }
    parent.children = children;
    parent.nodes = parent.brought = [];
    return children;
  }

  /** @param {Call} call */
  childrenOf(call) {
    if (call.children)
      return call.children;

    const { parent } = this.stacks, { nodes, brought } = call;
    /** @type {Call[]} */
    const children = [];
    for (let i = 0; i < nodes.length; i++) {
      if (!this.inverted)
        this.mergeCallees(call, children, nodes[i]);
      else if (parent[nodes[i]] !== ROOT)
        this.merge(call, children, parent[nodes[i]], brought[i]);
    }
    return this.arrange(call, children, call.weight / Math.max(call.amount, this.weigh(children)));
  }

  /**
   * What this tree has in the place of a call, which may be another tree's.
   * @param {Call} call
   */
  namesakeOf(call) {
    const unknown = [];

    for (; call.parent && !this.namesakes.has(call); call = call.parent)
      unknown.push(call);
    let own = call.parent ? this.namesakes.get(call) || null : this.root;
    for (const other of unknown.reverse()) {
      own = own && (this.childrenOf(own).find(each => each.method === other.method) || null);
      this.namesakes.set(other, own);
    }
    return own;
  }

  /** @param {Call} call of any tree */
  amountAt(call) {
    const own = this.namesakeOf(call);

    return own ? own.amount : 0;
  }

  /**
   * As in the table, a wait or a class is its caller's own.
   * @param {Call} call of any tree
   */
  selfAt(call) {
    const own = this.namesakeOf(call);
    if (!own)
      return 0;

    // A diff's scaled weights have fractions, whose sums are not exact.
    const rest = this.childrenOf(own).filter(child => !isTag(this.methods[child.method]))
      .reduce((left, child) => left - child.amount, own.amount);
    return rest > own.amount * 1e-12 ? rest : 0;
  }

  /**
   * Follows methods from the root, as far as this tree has them.
   * @param {number[]} path
   */
  follow(path) {
    let call = this.root;

    for (const method of path) {
      const child = this.childrenOf(call).find(each => each.method === method);
      if (!child)
        break;
      call = child;
    }
    return call;
  }
}

/**
 * The methods from the root to a call, which name it in any tree.
 * @param {Call} call
 */
export function pathTo(call) {
  const path = [];

  for (; call.parent; call = call.parent)
    path.push(call.method);
  return path.reverse();
}
