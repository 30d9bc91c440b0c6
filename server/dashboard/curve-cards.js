// Curves on the page: those of one job, and one number of many jobs.
import { h, update } from "./dom.js";
import { label } from "./format.js";
import { plot } from "./plot.js";
import { throttle } from "./timing.js";
import { card, segments } from "./widgets.js";

/** @typedef {import("./curve.js").Curve} Curve */
/** @typedef {{name: string, curve: Curve, index: number}} Runner its name is its own, its index may change */

const REST_MS = 60;
const COLORS = 10;
const FAINT = /** @type {const} */ ({ style: "faint" });

/** @type {Record<string, Axis>} */
const AXES = {
  epoch: { title: "Epoch", fromZero: true, whole: true },
  step: { title: "Step", fromZero: true, whole: true },
  seconds: { title: "Seconds", fromZero: true },
};

/**
 * @param {() => void} onChange
 * @param {boolean} log
 */
function controls(onChange, log) {
  const logScale = h("input", { type: "checkbox", checked: log });
  const smoothing = h("input", { type: "range", min: 0, max: 0.99, step: 0.01, value: 0 });
  let x = "epoch";
  const element = h(
    "div",
    { class: "row controls", oninput: onChange },
    h("label", "check", "Smoothing", smoothing),
    h("label", "check", logScale, "Log scale"),
    segments("Horizontal axis", { epoch: "Epochs", seconds: "Seconds" }, (value) => (x = value)),
  );
  const read = () => ({
    x,
    axis: AXES[x],
    log: logScale.checked,
    smoothing: smoothing.valueAsNumber,
  });
  return { element, read };
}

/**
 * @param {Pick<Series, "color" | "style">} look
 */
const mark = ({ color, style = "line" }) =>
  h("i", { class: `mark ${style}`, style: `color: var(--${color})` });

/** @param {(Pick<Series, "label" | "color" | "style">)[]} series */
export const legend = (series) => series.map((each) => h("span", "key", mark(each), each.label));

/**
 * @param {number} index
 * @returns {Pick<Series, "color" | "style">}
 */
const lookOf = (index) => ({
  color: `series-${index % COLORS}`,
  style: Math.floor(index / COLORS) % 2 ? "dashed" : "line",
});

/** @param {number} index of a runner */
export const markOf = (index) => mark(lookOf(index));

/**
 * @param {Curve} epochs
 * @param {Curve} steps empty unless the job has `log_every`
 * @param {() => number | null} kept the epoch that the model is from, once that is known
 * @param {AbortSignal} signal
 */
export function jobCurves(epochs, steps, kept, signal) {
  const redraw = throttle(draw, REST_MS, signal);
  const settings = controls(redraw, false);
  const keys = h("div", "row legend");
  const losses = plot("Training and validation loss", signal, "tall");
  const batches = plot("Loss of each logged batch", signal);
  const batchCard = card({ title: "Batch loss" }, batches.element);
  const rate = plot(label("lr"), signal);
  const gradient = plot(label("grad_norm"), signal);

  function draw() {
    const { x, axis, log, smoothing } = settings.read();
    /** @type {(curve: Curve, x: string, y: string, color: string) => Series[]} */
    const lines = (curve, x, y, color) => {
      const line = { label: label(y), color, points: curve.points(x, y, smoothing) };
      return smoothing ? [line, { ...line, ...FAINT, points: curve.points(x, y) }] : [line];
    };
    /** @type {Series[]} */
    const series = [
      {
        label: "Kept model",
        color: "ink",
        style: "point",
        points: epochs.at(kept(), x, "val_loss"),
      },
      ...lines(epochs, x, "val_loss", "series-1"),
      ...lines(epochs, x, "loss", "series-0"),
    ];
    losses.draw({ series, x: axis, y: { log } });
    update(
      keys,
      ...legend(series.filter((each) => each.style !== "faint" && each.points.length).reverse()),
    );
    const rates = [{ label: label("lr"), color: "series-2", points: epochs.points(x, "lr") }];
    rate.draw({ series: rates, x: axis, y: { fromZero: true } });
    gradient.draw({
      series: lines(epochs, x, "grad_norm", "series-3"),
      x: axis,
      y: { log, fromZero: true },
    });
    batchCard.hidden = !steps.length;
    if (!steps.length) return;
    const batchX = x === "epoch" ? "step" : x;
    batches.draw({ series: lines(steps, batchX, "loss", "series-0"), x: AXES[batchX], y: { log } });
  }

  draw();
  const element = h(
    "div",
    "stack",
    card({ title: "Loss", tools: settings.element }, losses.element, keys),
    batchCard,
    h(
      "div",
      "columns",
      card({ title: label("lr") }, rate.element),
      card({ title: label("grad_norm") }, gradient.element),
    ),
  );
  return { element, redraw };
}

/**
 * @param {{title: string, about?: string}} head
 * @param {string} chosen the number to draw at first
 * @param {() => Runner[]} runners
 * @param {AbortSignal} signal
 */
export function overlayCurves(head, chosen, runners, signal) {
  const redraw = throttle(draw, REST_MS, signal);
  const settings = controls(redraw, true);
  const quantity = h("select", { "aria-label": "Vertical axis" });
  const keys = h("div", "row legend");
  const chart = plot(head.title, signal, "tall");
  /** @type {Set<string>} */
  const hidden = new Set();
  /** @type {number | null} the runner whose name is pointed at */
  let singled = null;
  quantity.addEventListener("input", () => (chosen = quantity.value));
  settings.element.prepend(quantity);

  /** @param {number | null} index */
  function single(index) {
    singled = index;
    redraw();
  }

  /** @param {Runner} runner */
  function toggle({ index, name }) {
    const onclick = () => {
      if (!hidden.delete(name)) hidden.add(name);
      redraw();
    };
    const pressed = String(!hidden.has(name));
    const attributes = {
      class: "key",
      "aria-pressed": pressed,
      "data-key": name,
      onclick,
      onpointerenter: () => single(index),
      onpointerleave: () => single(null),
    };
    return h("button", attributes, markOf(index), h("span", "clip", name));
  }

  function draw() {
    const { x, axis, log, smoothing } = settings.read();
    const all = runners();
    const names = new Set(all.flatMap(({ curve }) => [...curve.columns.keys()]));
    for (const name in AXES) names.delete(name);
    const y = names.has(chosen) ? chosen : "loss";
    update(quantity, ...[...names].map((name) => h("option", { value: name }, label(name))));
    quantity.value = y;
    quantity.hidden = !names.size;

    const isOneSingled = all.some(({ index, name }) => index === singled && !hidden.has(name));
    const series = all
      .filter(({ name }) => !hidden.has(name))
      .map(({ name, curve, index }) => ({
        label: name,
        points: curve.points(x, y, smoothing),
        ...lookOf(index),
        ...(isOneSingled && index !== singled && FAINT),
      }));
    chart.draw({ series, x: axis, y: { log } });
    update(keys, ...all.map(toggle));
  }

  draw();
  return { element: card({ ...head, tools: settings.element }, chart.element, keys), redraw };
}
