// Numbers, times and names as people read them.

const NONE = "–";
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/**
 * @param {number | null | undefined} value
 * @param {number} digits significant ones
 */
export function number(value, digits = 4) {
  if (typeof value !== "number" || !Number.isFinite(value)) return NONE;
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  if (size && (size < 1e-4 || size >= 1e12)) return rounded.toExponential();
  return size >= 1e4 ? whole.format(value) : String(rounded);
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${whole.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(share * 100).toFixed(1)}%`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${number(seconds * 1000, 2)} ms`;
  if (seconds < 90) return `${number(seconds, 2)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${number(seconds / 3600, 2)} h`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return relative.format(-minutes, "minute");
  const hours = Math.floor(minutes / 60);
  return hours < 24
    ? relative.format(-hours, "hour")
    : relative.format(-Math.floor(hours / 24), "day");
}

/**
 * The value of a job field.
 * @param {unknown} value
 * @returns {string}
 */
export function setting(value) {
  if (Array.isArray(value)) return value.map(setting).join(", ") || NONE;
  if (typeof value === "number" && !Number.isInteger(value)) return number(value);
  return typeof value === "object" && value ? JSON.stringify(value) : String(value ?? NONE);
}

/**
 * Nested fields by their dotted paths.
 * @param {Fields} fields
 * @returns {Fields}
 */
export function flatten(fields, prefix = "") {
  const flat = Object.entries(fields).map(([name, value]) =>
    value?.constructor === Object
      ? flatten(value, `${prefix}${name}.`)
      : { [prefix + name]: value },
  );
  return Object.assign({}, ...flat);
}

/** @type {Record<string, string>} */
const LABELS = {
  best: "Best validation loss so far",
  val_loss: "Validation loss",
  loss: "Training loss",
  lr: "Learning rate",
  grad_norm: "Gradient norm",
  accuracy: "Accuracy",
  r2: "R²",
  rmse: "RMSE",
  mae: "MAE",
  log_loss: "Log loss",
  f1_macro: "Macro F1",
  auc: "AUC",
  average_precision: "Average precision",
};

/** @param {string} name of a metric or of a number in an epoch event */
export const label = (name) => LABELS[name] ?? name;

/**
 * @param {string} name
 * @param {number | undefined} value
 */
export function metric(name, value) {
  if (value === undefined || ["rmse", "mae"].includes(name)) return number(value);
  return name === "accuracy" ? percent(value) : value.toFixed(3).replace("-0.000", "0.000");
}

/**
 * The one metric to show where there is room for one.
 * @param {Metrics | null} metrics
 */
export function headline(metrics) {
  const name = ["accuracy", "r2", "rmse"].find((each) => metrics?.[each] !== undefined);
  return name ? `${label(name)} ${metric(name, metrics?.[name])}` : NONE;
}

/** @param {Job} job */
export function jobName({ name, config, sweep, id }) {
  if (!config) return id;
  const method = config.preset === "recipe" ? "automatic" : config.optimizer.name;
  if (sweep) return `Trial ${Number(id.slice(sweep.length + 1))} · ${config.optimizer.name}`;
  return name ?? `${config.target} · ${method}`;
}

/** @param {Sweep} sweep */
export const sweepName = ({ id, name, config }) =>
  name ?? (config ? `${config.job.target} · ${config.compare ? "race" : "sweep"}` : id);

/** @param {Dataset} dataset */
export const datasetName = ({ name, id }) => name ?? id;
