// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The tree that all stacks share. A parent's number is below its children's, so nothing recurses.

/** The node of the empty stack. No sample has it, and no child or sibling is it. */
export const ROOT = 0;

export class Stacks {
  /**
   * @param {Int32Array} parent by node
   * @param {Int32Array} frame by node
   * @param {Int32Array} methodOfFrame
   * @param {number} methods how many there are
   */
  constructor(parent, frame, methodOfFrame, methods) {
    const count = parent.length;
    const [method, firstChild, nextSibling, nextOfMethod, depth] =
      Array.from({ length: 5 }, () => new Int32Array(count));
    const firstOfMethod = new Int32Array(methods);
    let maxDepth = 0;

    for (let node = count - 1; node > ROOT; node--) {
      method[node] = methodOfFrame[frame[node]];
      nextSibling[node] = firstChild[parent[node]];
      firstChild[parent[node]] = node;
      nextOfMethod[node] = firstOfMethod[method[node]];
      firstOfMethod[method[node]] = node;
    }
    for (let node = ROOT + 1; node < count; node++) {
      depth[node] = depth[parent[node]] + 1;
      maxDepth = Math.max(maxDepth, depth[node]);
    }

    this.count = count;
    this.maxDepth = maxDepth;
    this.parent = parent;
    this.frame = frame;
    this.method = method;
    this.firstChild = firstChild;
    this.nextSibling = nextSibling;
    this.firstOfMethod = firstOfMethod;
    this.nextOfMethod = nextOfMethod;
    this.outerCall = this.outerOfGroup(firstOfMethod.map((_, each) => each), methods);
  }

  /** @param {number} method */
  nodesOf(method) {
    const nodes = [];

    for (let node = this.firstOfMethod[method]; node !== ROOT; node = this.nextOfMethod[node])
      nodes.push(node);
    return nodes;
  }

  /**
   * By node, its nearest caller in the same group, or the root. Adding up only the nodes that have
   * none counts a sample once, however deeply it recurses.
   * @param {Int32Array} groupOfMethod
   * @param {number} groups how many there are
   */
  outerOfGroup(groupOfMethod, groups) {
    const { parent, method, firstChild, nextSibling } = this;
    const outer = new Int32Array(this.count);
    const innermost = new Int32Array(groups);
    let node = firstChild[ROOT];

    while (node !== ROOT) {
      outer[node] = innermost[groupOfMethod[method[node]]];
      innermost[groupOfMethod[method[node]]] = node;
      let next = firstChild[node];
      for (; next === ROOT && node !== ROOT; node = parent[node]) {
        innermost[groupOfMethod[method[node]]] = outer[node];
        next = nextSibling[node];
      }
      node = next;
    }
    return outer;
  }

  /**
   * The weight that passes through each node.
   * @param {Float64Array} self the weight that ends in each
   */
  totals(self) {
    const { parent } = this;
    const total = self.slice();

    for (let node = this.count - 1; node > ROOT; node--)
      total[parent[node]] += total[node];
    return total;
  }

  /**
   * By node, whether its stack holds any of some methods.
   * @param {Uint8Array} wanted by method
   */
  holding(wanted) {
    const { parent, method } = this;
    const holds = new Uint8Array(this.count);

    for (let node = ROOT + 1; node < this.count; node++)
      holds[node] = holds[parent[node]] | wanted[method[node]];
    return holds;
  }
}
