// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The flame graph's tree. A call is opened only when it is drawn, since the whole tree, inverted,
// would have a call for every frame of every stack.

import { ROOT } from './stacks.js';

/**
 * @typedef {object} Call the frames of one method that are reached through the same methods
 * @property {number} method -1 for the root
 * @property {Call | null} parent
 * @property {number} depth
 * @property {number} start the weight to its left
 * @property {number} weight
 * @property {number[]} nodes those that it merges
 * @property {number[]} weights what each of them brings
 * @property {Call[] | null} children the heaviest first; null until it is opened
 */

/**
 * @param {number} method
 * @param {Call | null} parent
 * @returns {Call}
 */
function newCall(method, parent) {
  const depth = parent ? parent.depth + 1 : 0;

  return { method, parent, depth, start: 0, weight: 0, nodes: [], weights: [], children: null };
}

export class CallTree {
  /**
   * @param {import('./profile.js').Profile} profile
   * @param {import('./selection.js').Selection} selection
   * @param {boolean} inverted whether a call's children are its callers
   * @param {number | null} focus the one method to start from
   */
  constructor({ stacks, methods }, { leaves, self, total }, inverted, focus) {
    this.stacks = stacks;
    this.total = total;
    this.inverted = inverted;
    /** @type {(Call | null)[]} by method, the children of the call that is being opened */
    this.opening = methods.map(() => null);
    this.root = newCall(-1, null);

    /** @type {Call[]} */
    const children = [];
    if (focus !== null) {
      for (const node of stacks.nodesOf(focus))
        this.merge(this.root, children, node, stacks.outerCall[node] === ROOT ? total[node] : 0);
    } else if (inverted) {
      for (const node of leaves)
        this.merge(this.root, children, node, self[node]);
    } else {
      for (let node = stacks.firstChild[ROOT]; node !== ROOT; node = stacks.nextSibling[node])
        this.merge(this.root, children, node, total[node]);
    }
    this.root.weight = children.reduce((sum, child) => sum + child.weight, 0);
    this.arrange(this.root, children);
  }

  /**
   * @param {Call} parent
   * @param {Call[]} children
   * @param {number} node
   * @param {number} weight
   */
  merge(parent, children, node, weight) {
    if (!weight)
      return;

    const method = this.stacks.method[node];
    let child = this.opening[method];
    if (!child) {
      child = this.opening[method] = newCall(method, parent);
      children.push(child);
    }
    child.weight += weight;
    child.nodes.push(node);
    child.weights.push(weight);
  }

  /**
   * @param {Call} parent
   * @param {Call[]} children
   */
  arrange(parent, children) {
    let { start } = parent;

    children.sort((a, b) => b.weight - a.weight || a.method - b.method);
    for (const child of children) {
      this.opening[child.method] = null;
      child.start = start;
      start += child.weight;
    }
    parent.children = children;
    parent.nodes = parent.weights = [];
    return children;
  }

  /** @param {Call} call */
  childrenOf(call) {
    if (call.children)
      return call.children;

    const { parent, firstChild, nextSibling } = this.stacks;
    /** @type {Call[]} */
    const children = [];
    call.nodes.forEach((node, i) => {
      if (!this.inverted) {
        for (let child = firstChild[node]; child !== ROOT; child = nextSibling[child])
          this.merge(call, children, child, this.total[child]);
      } else if (parent[node] !== ROOT) {
        this.merge(call, children, parent[node], call.weights[i]);
      }
    });
    return this.arrange(call, children);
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
