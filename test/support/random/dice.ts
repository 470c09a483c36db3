/** Seeded choices. */
export class Dice {
  constructor(public state) {}
  fraction() {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }
  between = (low, high) => low + Math.floor(this.fraction() * (high - low + 1));
  chance = (probability) => this.fraction() < probability;
  oneOf = (items) => items[this.between(0, items.length - 1)];
  someOf = (items) => items.filter(() => this.chance(0.5));
  shuffled = (items) =>
    items
      .map((item) => [this.fraction(), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
}
