// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The tree that all stacks share. A parent's number is below its children's, so nothing recurses.

/** The node of the empty stack. No sample has it, and no child or sibling is it. */
export const ROOT = 0;

export class Stacks {
  /**
   * @param {Int32Array} parent by node
   * @param {Int32Array} frame by node
   * @param {Int32Array} methodOfFrame
   */
  constructor(parent, frame, methodOfFrame) {
    this.count = parent.length;
    this.parent = parent;
    this.frame = frame;
    this.method = new Int32Array(this.count).fill(-1);
    this.firstChild = new Int32Array(this.count);
    this.nextSibling = new Int32Array(this.count);
    for (let node = this.count - 1; node > ROOT; node--) {
      this.method[node] = methodOfFrame[frame[node]];
      this.nextSibling[node] = this.firstChild[parent[node]];
      this.firstChild[parent[node]] = node;
    }

    const depth = new Int32Array(this.count);
    this.maxDepth = 0;
    for (let node = ROOT + 1; node < this.count; node++) {
      depth[node] = depth[parent[node]] + 1;
      this.maxDepth = Math.max(this.maxDepth, depth[node]);
    }
  }

  /**
   * Marks the nodes whose key none of their callers has. Adding up only those counts a sample
   * once, however deeply it recurses.
   * @param {(node: number) => number} keyOf
   * @param {number} keys how many there are
   */
  outermost(keyOf, keys) {
    const marks = new Uint8Array(this.count);
    const open = new Int32Array(keys);
    let node = this.firstChild[ROOT];

    while (node !== ROOT) {
      marks[node] = open[keyOf(node)]++ ? 0 : 1;
      let next = this.firstChild[node];
      for (; next === ROOT && node !== ROOT; node = this.parent[node]) {
        open[keyOf(node)]--;
        next = this.nextSibling[node];
      }
      node = next;
    }
    return marks;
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
   * The weight of the stacks that hold any of some methods.
   * @param {Uint8Array} wanted by method
   * @param {Float64Array} self by node
   */
  weightWith(wanted, self) {
    const { parent, method } = this;
    const holds = new Uint8Array(this.count);
    let weight = 0;

    for (let node = ROOT + 1; node < this.count; node++) {
      holds[node] = holds[parent[node]] | wanted[method[node]];
      weight += holds[node] * self[node];
    }
    return weight;
  }
}
