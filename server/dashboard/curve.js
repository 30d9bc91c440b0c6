// A job's numbers as they stream in, and the few points of them that are worth drawing.

const NUMBERS = ["epoch", "step", "seconds", "loss", "val_loss", "lr", "grad_norm"];
// About one for each column of pixels.
const BUCKETS = 600;
/** Past this a curve keeps every second event, then every fourth, and so on, and its latest. */
export const MOST_EVENTS = 200_000;

export class Curve {
  length = 0;
  #stride = 1;
  #best = Infinity;
  /** @type {Map<string, number[]>} */
  columns = new Map();

  /** @param {JobEvent} event an epoch or a step */
  add(event) {
    if (this.length > MOST_EVENTS * this.#stride) this.#halve();
    const slot = Math.ceil(this.length++ / this.#stride);
    if (typeof event.val_loss === "number") {
      this.#best = Math.min(this.#best, event.val_loss);
      this.#set("best", slot, this.#best);
    }
    for (const name of NUMBERS) this.#set(name, slot, event[name]);
    for (const name in event.metrics) this.#set(name, slot, event.metrics[name]);
  }

  #halve() {
    this.#stride *= 2;
    for (const [name, column] of this.columns)
      this.columns.set(
        name,
        column.filter((_, i) => i % 2 === 0),
      );
  }

  /**
   * @param {string} name
   * @param {number} slot
   * @param {unknown} value
   */
  #set(name, slot, value) {
    if (typeof value !== "number") return;
    const column = this.columns.get(name) ?? [];
    if (!column.length) this.columns.set(name, column);
    while (column.length < slot) column.push(NaN);
    column[slot] = value;
  }

  /**
   * The point of one epoch, if the curve has it.
   * @param {number | null} epoch
   * @param {string} xName
   * @param {string} yName
   * @returns {Point[]}
   */
  at(epoch, xName, yName) {
    const slot = this.columns.get("epoch")?.indexOf(epoch ?? NaN) ?? -1;
    const [x, y] = [xName, yName].map((name) => this.columns.get(name)?.[slot] ?? NaN);
    return Number.isNaN(y) ? [] : [{ x, y }];
  }

  /**
   * Keeps the ends, and the lowest and highest point of each bucket, so no spike is lost.
   * @param {string} xName
   * @param {string} yName
   * @param {number} smoothing the decay of a moving average; 0 for none
   * @returns {Point[]}
   */
  points(xName, yName, smoothing = 0) {
    const xs = this.columns.get(xName) ?? [];
    const ys = smooth(this.columns.get(yName) ?? [], smoothing);
    const size = Math.ceil(ys.length / BUCKETS);
    const kept = new Set([0]);
    for (let start = 0; start < ys.length; start += size) {
      let low = start;
      let high = start;
      for (let i = start; i < Math.min(start + size, ys.length); i++) {
        if (ys[i] < ys[low] || Number.isNaN(ys[low])) low = i;
        if (ys[i] > ys[high] || Number.isNaN(ys[high])) high = i;
      }
      kept.add(Math.min(low, high)).add(Math.max(low, high));
    }
    kept.add(ys.length - 1);
    return [...kept].map((i) => ({ x: xs[i], y: ys[i] })).filter(({ y }) => Number.isFinite(y));
  }
}

/**
 * Divided by the weight so far, so that it does not start from zero.
 * @param {number[]} values
 * @param {number} decay
 */
function smooth(values, decay) {
  if (!decay) return values;
  let sum = 0;
  let weight = 0;
  const averages = values.slice();
  for (let i = 0; i < values.length; i++) {
    if (Number.isNaN(values[i])) continue;
    sum = decay * sum + values[i];
    weight = decay * weight + 1;
    averages[i] = sum / weight;
  }
  return averages;
}

/** The epochs of many jobs. */
export class Curves {
  /** @type {Map<string | undefined, Curve>} */
  #byJob = new Map();

  /** @param {string | undefined} job */
  of(job) {
    const curve = this.#byJob.get(job) ?? new Curve();
    this.#byJob.set(job, curve);
    return curve;
  }
}
