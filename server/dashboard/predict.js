// Putting a model to work: one row, a whole file, or elsewhere.
import { action, curlButton } from "./actions.js";
import { send } from "./api.js";
import { h, icon, update } from "./dom.js";
import { count, number, percent } from "./format.js";
import { fileSender } from "./reading.js";
import { bars, card, field, note, notices } from "./widgets.js";

const MOST_FIELDS = 300;
const SHOWN_CLASSES = 6;

/**
 * It starts at a typical value.
 * @param {Model["columns"][0]} column
 */
function inputFor({ type, median, mean = median, levels = [] }) {
  if (type === "category")
    return h(
      "select",
      "",
      ...levels.map((level) => h("option", { value: level }, level)),
      h("option", { value: "" }, "(missing)"),
    );
  if (typeof mean !== "number") return h("input", { placeholder: "missing" });
  if (type === "date")
    return h("input", {
      placeholder: "missing",
      value: new Date(mean * 1000).toISOString().slice(0, 10),
    });
  const value = Math.abs(mean) < 1000 ? Number(mean.toPrecision(3)) : Math.round(mean);
  return h("input", { type: "number", step: "any", placeholder: "missing", value });
}

/**
 * @param {string} target
 * @param {Prediction} prediction
 */
function answerOf(target, { predictions: [value], classes, probabilities, notices: all }) {
  const shares = (classes ?? []).map((name, i) => {
    const share = probabilities?.[0][i] ?? 0;
    return { name: String(name), share, text: percent(share) };
  });
  return [
    h("p", "muted clip", target),
    h("p", "value", classes ? String(value) : number(/** @type {number} */ (value), 5)),
    classes && bars(shares.sort((a, b) => b.share - a.share).slice(0, SHOWN_CLASSES)),
    // In a table of one row, a field left empty is a column that is blank throughout.
    ...notices(all.filter(({ code }) => code !== "blank_column")),
  ];
}

/**
 * @param {Job} job
 * @param {Model} model
 * @param {Dataset | null} dataset gives the fields their order
 */
export function predictCard(job, model, dataset) {
  const path = `v1/jobs/${job.id}/predict`;
  /** @type {(file: File, options: Record<string, string>) => Call} */
  const forFile = (file, options) => ({
    method: "POST",
    path,
    query: {
      format: "csv",
      ...Object.fromEntries(
        Object.entries(options).map(([name, value]) => [`data.${name}`, value]),
      ),
    },
    file,
    saveAs: "predictions.csv",
  });
  const sender = fileSender(
    (file, options) => send(forFile(file, options)),
    "Reading options for a file",
  );
  const tools = h(
    "span",
    "split",
    h("button", { class: "button", onclick: sender.choose }, icon("upload"), "Predict a file"),
    curlButton("Predict a file", () => forFile(new File([], "new.csv"), sender.options())),
  );
  const title = "Try a prediction";
  if (model.columns.length > MOST_FIELDS)
    return card(
      { title, about: "This model has too many columns for a form.", tools },
      sender.element,
    );

  // A model with no columns was trained on LIBSVM rows.
  const line = h("input", { value: "0 1:1 2:0.5", required: true });
  const inputs = model.columns.map((column) => ({ ...column, input: inputFor(column) }));
  const order = new Map(dataset?.columns.map(({ name }, i) => [name, i]));
  inputs.sort((a, b) => (order.get(a.name) ?? 0) - (order.get(b.name) ?? 0));
  /** @returns {Call} */
  function call() {
    if (!inputs.length)
      return { method: "POST", path, query: { "data.format": "libsvm" }, text: line.value };
    const cells = inputs.map(({ name, type, input: { value } }) => [
      name,
      !value ? null : type === "number" ? Number(value) : value,
    ]);
    return { method: "POST", path, json: Object.fromEntries(cells) };
  }

  const answer = h("output", "answer notes", h("p", "muted", "Fill in a row and press Predict."));
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    "stack",
    inputs.length
      ? h("div", "fields", ...inputs.map(({ name, input }) => field(name, input, name)))
      : field("A LIBSVM row", line),
    action({
      name: "Predict",
      primary: true,
      call: () => (form.reportValidity() ? call() : null),
      then: (prediction) => update(answer, ...answerOf(model.target, prediction)),
      onError: (error) => update(answer, note(error.message, "bad")),
    }),
  );
  return card({ title, tools }, h("div", "predict", form, answer), sender.element);
}

/**
 * @param {Job} job
 * @param {Model} model
 */
export function downloadCard({ id }, model) {
  const formats = Object.entries({ onnx: "ONNX", safetensors: "Safetensors", json: "JSON" });
  const buttons = formats.map(([format, name]) =>
    action({
      name,
      icon: "download",
      call: () => ({ path: `v1/jobs/${id}/model`, query: { format }, saveAs: `${id}.${format}` }),
    }),
  );
  const about = `${count(model.parameters, "parameter")}. ONNX includes the encoding of the columns.`;
  return card({ title: "Download the model", about, tools: h("div", "row", ...buttons) });
}
