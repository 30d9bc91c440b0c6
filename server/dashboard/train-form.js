// Train, race or tune. Only what the visitor has filled in is sent, so the daemon picks the rest.
import { action } from "./actions.js";
import { Problem } from "./api.js";
import { h, update } from "./dom.js";
import { setting } from "./format.js";
import { card, field, note, segments, select } from "./widgets.js";

/** @type {Variant[]} in the form that /v1/optimizers and /v1/schedules give theirs */
const MODELS = [
  {
    name: "mlp",
    summary: "A neural network of dense layers",
    params: {
      hidden: { type: "array", default: [64, 64], description: "The width of each hidden layer" },
      activation: { enum: ["relu", "tanh", "sigmoid", "silu", "gelu"], default: "relu" },
      dropout: { default: 0, description: "The share of hidden units dropped while training" },
    },
  },
  { name: "linear", summary: "Linear, logistic or softmax regression", params: {} },
];

/** @type {Record<string, Param>} */
const BUDGET = {
  epochs: { default: 100, description: "Passes over the training rows" },
  batch_size: { default: 64, description: 'Rows in each step, or "full"' },
  validation: { default: 0.2, description: "The share of rows held out" },
  seed: { default: 0, description: "Decides the split, the row order and the initial weights" },
};

/**
 * What is no number goes as text, and the daemon says what it expected.
 * @param {string} text
 */
const parse = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);

/**
 * @param {Record<string, Param>} params
 * @param {string} prefix of their dotted paths
 */
function paramFields(params, prefix) {
  const controls = Object.entries(params).map(([name, param]) => {
    const choices = param.type === "boolean" ? ["true", "false"] : param.enum;
    const control = choices
      ? select(choices, String(param.default), { name: prefix + name })
      : h("input", {
          name: prefix + name,
          placeholder: setting(param.default),
          autocomplete: "off",
        });
    return { name, param, control };
  });
  function read() {
    /** @type {Fields} */
    const given = {};
    for (const { name, param, control } of controls) {
      const text = control.value.trim();
      if (!text || text === String(param.default)) continue;
      if (param.type === "array")
        given[name] = text
          .split(/[\s,]+/)
          .filter(Boolean)
          .map(parse);
      else given[name] = param.type === "boolean" ? text === "true" : parse(text);
    }
    return given;
  }
  const fields = controls.map(({ name, param, control }) =>
    field(name, control, [name, param.description].filter(Boolean).join(": ")),
  );
  return { element: h("div", "fields", ...fields), read };
}

/**
 * A choice among variants, with the params of the chosen one below it.
 * @param {string} title
 * @param {Variant[]} variants
 * @param {string} first
 */
function variantFields(title, variants, first) {
  const group = title.toLowerCase();
  const forms = variants.map(({ params }) => paramFields(params, `${group}.`));
  const choice = select(
    variants.map(({ name }) => name),
    first,
    { name: `${group}.name`, onchange: show },
  );
  const details = h("div", "notes");
  const chosen = () => variants[choice.selectedIndex];
  function show() {
    details.replaceChildren(
      h("p", "muted small", chosen().summary),
      forms[choice.selectedIndex].element,
    );
  }
  show();
  return {
    element: h("div", "group notes", field(title, choice), details),
    chosen,
    read: () => ({ name: choice.value, ...forms[choice.selectedIndex].read() }),
  };
}

/**
 * A sweep around a job.
 * @param {Fields} job
 * @param {number} rate the middle of the learning rates to try
 * @param {number[]} decays the least and the most weight decay
 */
function tuning(job, rate, decays) {
  /** @type {Fields} */
  const space = {
    "optimizer.lr": { log: [rate / 20, rate * 20].map((end) => Number(end.toPrecision(2))) },
  };
  space["optimizer.weight_decay"] = { log: decays };
  if (job.model?.name !== "linear") space["model.dropout"] = { uniform: [0, 0.3] };
  return { job, space, search: "tpe", trials: 32 };
}

/**
 * @param {HTMLSelectElement} target
 * @param {HTMLElement} split the field that chooses the validation rows
 * @param {() => Fields} base the job's dataset and columns
 * @param {Variant[]} optimizers
 * @param {Variant[]} schedules
 */
export function trainForm(target, split, base, optimizers, schedules) {
  const model = variantFields("Model", MODELS, "mlp");
  const optimizer = variantFields("Optimizer", optimizers, "adam");
  const schedule = variantFields("Schedule", schedules, "constant");
  const budget = paramFields(BUDGET, "");
  const name = h("input", { name: "name", placeholder: "optional", autocomplete: "off" });
  budget.element.append(field("name", name));
  const custom = h(
    "div",
    { class: "stack", hidden: true },
    model.element,
    optimizer.element,
    schedule.element,
    h("div", "group", budget.element),
  );
  const automatic = h(
    "p",
    "muted small",
    "The daemon chooses the model and its settings from the table's size.",
  );
  const refusal = h("div", "notes");

  /** @returns {Fields} */
  function job() {
    if (custom.hidden) return base();
    const variants = {
      model: model.read(),
      optimizer: optimizer.read(),
      schedule: schedule.read(),
    };
    const { validation: fraction, ...rest } = budget.read();
    /** @type {Fields} */
    const fields = { ...base(), ...variants, ...rest };
    if (fraction !== undefined) fields.validation = { ...fields.validation, fraction };
    return fields;
  }

  /** @param {Error} error */
  function onError(error) {
    update(refusal, note(error.message, "bad"));
    const path = error instanceof Problem ? error.field?.replace(/^job\.|\.fraction$/g, "") : "";
    const culprit = form.elements.namedItem(path ?? "");
    if (!(culprit instanceof HTMLElement)) return;
    culprit.ariaInvalid = "true";
    culprit.focus();
  }

  /**
   * @param {"jobs" | "sweeps"} collection
   * @param {() => Fields} body
   * @returns {Omit<Parameters<typeof action>[0], "name">}
   */
  const submit = (collection, body) => ({
    call() {
      if (!form.reportValidity()) return null;
      const json = { ...body(), name: (!custom.hidden && name.value) || undefined };
      return { method: "POST", path: `v1/${collection}`, json };
    },
    then: ({ id }) => form.isConnected && (location.hash = `#/${collection}/${id}`),
    onError,
  });
  const race = () => ({ job: { ...job(), optimizer: undefined }, compare: "all" });
  const tune = () =>
    custom.hidden
      ? tuning({ ...job(), preset: "recipe" }, 0.01, [0.001, 1])
      : tuning(
          job(),
          Number(job().optimizer.lr ?? optimizer.chosen().params.lr.default),
          [1e-5, 0.1],
        );

  /** @param {{target: Element}} event */
  function oninput({ target: control }) {
    control.ariaInvalid = null;
    // While a number is being typed, the refusal still tells what it may be.
    if (control instanceof HTMLSelectElement) update(refusal);
  }

  const form = h(
    "form",
    { class: "train", oninput },
    card(
      { title: "Train" },
      field("Column to predict", target),
      split,
      segments("Settings", { automatic: "Automatic", custom: "Custom" }, (mode) => {
        custom.hidden = mode === "automatic";
        automatic.hidden = !custom.hidden;
      }),
      automatic,
      custom,
      h(
        "div",
        "notes launch",
        refusal,
        action({ name: "Train", icon: "play", primary: true, ...submit("jobs", job) }),
        action({ name: "Race the optimizers", icon: "race", ...submit("sweeps", race) }),
        action({ name: "Tune the settings", icon: "tune", ...submit("sweeps", tune) }),
      ),
    ),
  );
  return form;
}
