// How good a model is. Each figure says which rows it was measured on.
import { curlButton } from "./actions.js";
import { findDataset, get, hasEnded, send } from "./api.js";
import { h, update } from "./dom.js";
import { count, label, metric, number } from "./format.js";
import { plot } from "./plot.js";
import { bars, card, note, table } from "./widgets.js";

const MATRIX_CLASSES = 12;
const SHOWN_BARS = 12;
const SAMPLE = { pages: 20, rows: 2000, cells: 200_000 };

/** @param {Job} job */
function scoredRows({ rows, config }) {
  if (!rows?.validation)
    return `the ${count(rows?.train ?? 0, "training row")}, as none were held out`;
  const scored = config.validation?.folds
    ? `all ${count(rows.train + rows.validation, "row")}, each scored by the fold that held it out`
    : `${count(rows.validation, "validation row")}, held out from training`;
  return config.refit ? `${scored}, before the refit` : scored;
}

/** @param {Job} job */
export function metricTiles(job) {
  const { metrics, baseline } = job;
  if (!metrics || !baseline) return [];
  const names = Object.keys(metrics).filter((name) => typeof metrics[name] === "number");
  const tiles = names.map((name) => {
    const value = metrics[name];
    const gain = (value - baseline[name]) * (["rmse", "mae", "log_loss"].includes(name) ? -1 : 1);
    const verdict = gain > 0 ? h("span", "better", "beats") : h("span", "worse", "no better than");
    return h(
      "div",
      "card tile",
      h("dt", "", label(name)),
      h("dd", "value", metric(name, value)),
      name in baseline &&
        h("dd", "muted small", verdict, ` baseline ${metric(name, baseline[name])}`),
    );
  });
  const measured = `${hasEnded(job) ? "Measured" : "So far,"} on ${scoredRows(job)}`;
  const guess = job.config.task === "regression" ? "the mean" : "the class shares";
  return [
    h("dl", "tiles", ...tiles),
    h("p", "muted small", `${measured}. The baseline always predicts ${guess}.`),
  ];
}

/**
 * @param {number[][]} counts [actual][predicted]
 * @param {string[]} classes
 */
function confusionMatrix(counts, classes) {
  const heading = (/** @type {string} */ name, scope = "col") =>
    h("th", { scope, title: name }, name);
  const rows = counts.map((row, actual) => {
    const total = row.reduce((sum, each) => sum + each, 0) || 1;
    const cells = row.map((each, predicted) => {
      const kind = !each ? "muted" : actual === predicted ? "right" : "wrong";
      return h("td", { class: kind, style: `--share: ${each / total}` }, number(each));
    });
    return h("tr", "", heading(classes[actual], "row"), ...cells);
  });
  const head = h(
    "tr",
    "",
    h("td", "corner", "Actual ↓ Predicted →"),
    ...classes.map((name) => heading(name)),
  );
  return h(
    "div",
    "scroller",
    h(
      "table",
      { class: "matrix", style: `--classes: ${classes.length}` },
      h("thead", "", head),
      h("tbody", "", ...rows),
    ),
  );
}

/**
 * For more classes than a matrix can show.
 * @param {number[][]} counts
 * @param {string[]} classes
 */
function commonMistakes(counts, classes) {
  const mistakes = counts.flatMap((row, actual) =>
    row.flatMap((rows, predicted) =>
      rows && actual !== predicted ? { actual, predicted, rows } : [],
    ),
  );
  if (!mistakes.length) return h("p", "", "No row was mistaken.");
  const worst = mistakes.sort((a, b) => b.rows - a.rows).slice(0, SHOWN_BARS);
  const list = table("Commonest mistakes");
  list.show(
    ["Actual", "Mistaken for", { number: "Rows" }],
    worst.map(({ actual, predicted, rows }) => [classes[actual], classes[predicted], number(rows)]),
  );
  return list.element;
}

/**
 * Rows from all through a dataset, which may be sorted.
 * @param {Dataset} dataset
 * @param {AbortSignal} signal
 * @returns {Promise<any[][]>}
 */
async function sampleRows({ id, rows, columns }, signal) {
  const wanted = Math.min(SAMPLE.rows, Math.ceil(SAMPLE.cells / columns.length));
  const pages = rows <= wanted ? 1 : Math.min(SAMPLE.pages, wanted);
  const sample = [];
  for (let page = 0; page < pages; page++) {
    const query = { offset: Math.floor((page * rows) / pages), limit: Math.floor(wanted / pages) };
    sample.push(...(await get(`v1/datasets/${id}/rows`, signal, query)).data);
  }
  return sample;
}

/**
 * @typedef {object} Study
 * @property {Job} job
 * @property {Model} model
 * @property {Dataset} dataset
 * @property {(rows: number) => string} measuredOn
 * @property {AbortSignal} signal
 */

/** @param {Study} study */
function predictedCard({ job, model, dataset, measuredOn, signal }) {
  const about = h("span", "", "Predicting…");
  const chart = plot("Predicted against actual", signal, "square");
  const names = dataset.columns.map(({ name }) => name);
  const target = names.indexOf(model.target);
  const path = `v1/jobs/${job.id}/predict`;

  async function draw() {
    const rows = (await sampleRows(dataset, signal)).filter(
      (row) => typeof row[target] === "number",
    );
    const asLine = (/** @type {any[]} */ [y, entries]) =>
      [y, ...Object.entries(entries).map((pair) => pair.join(":"))].join(" ");
    const body = dataset.sparse
      ? { text: `${rows.map(asLine).join("\n")}\n` }
      : { json: rows.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]]))) };
    /** @type {{predictions: number[]}} */
    const { predictions } = await send({ method: "POST", path, ...body }, signal);
    const points = rows.map((row, i) => ({ x: row[target], y: predictions[i] }));
    const actual = points.map(({ x }) => x);
    const diagonal = [Math.min(...actual), Math.max(...actual)].map((x) => ({ x, y: x }));
    chart.draw({
      series: [
        { label: "Perfect", color: "series-1", style: "dashed", points: diagonal },
        { label: "Predicted", color: "series-0", style: "dots", points },
      ],
      x: { title: `Actual ${model.target}` },
      y: { title: "Predicted" },
    });
    update(about, measuredOn(rows.length));
  }

  draw().catch((error) => update(about, error.message));
  const tools = curlButton("Predict the dataset", () => ({
    method: "POST",
    path,
    query: { dataset: dataset.id },
  }));
  return card({ title: "Predicted against actual", about, tools }, chart.element);
}

/** @param {Study} study */
function importanceCard({ job, dataset, measuredOn, signal }) {
  const about = h("span", "", "How much the loss rises when a column is shuffled.");
  const body = h("div", "notes", h("progress", { "aria-label": "Measuring" }));
  const query = { dataset: dataset.id, importance: "true" };
  /** @type {Call} */
  const call = { method: "POST", path: `v1/jobs/${job.id}/evaluate`, query };

  /** @param {{importance: {column: string, importance: number}[], importance_rows: number}} answer */
  function show({ importance: all, importance_rows }) {
    const top = all.slice(0, SHOWN_BARS);
    const most = Math.max(top[0]?.importance, Number.MIN_VALUE);
    const items = top.map(({ column, importance }) => ({
      name: column,
      share: importance / most,
      text: number(importance, 2),
    }));
    const cut = `The first ${top.length} of ${count(all.length, "column")}.`;
    update(body, bars(items), all.length > top.length && h("p", "muted small", cut));
    about.append(` ${measuredOn(importance_rows)}`);
    if (!job.config.validation?.dataset)
      about.append(" A column that the model has learned by heart ranks too high.");
  }

  send(call, signal).then(show, (error) => update(body, note(error.message, "bad")));
  const tools = curlButton("Measure importance", () => call);
  return card({ title: "Column importance", about, tools }, body);
}

/**
 * @param {Job} job
 * @param {Model} model
 * @param {Dataset | null} trainedOn
 * @param {AbortSignal} signal
 */
export async function resultCards(job, model, trainedOn, signal) {
  const cards = [];
  const counts = job.metrics?.confusion;
  if (counts && model.classes) {
    const draw = counts.length <= MATRIX_CLASSES ? confusionMatrix : commonMistakes;
    const about = `On ${scoredRows(job)}.`;
    cards.push(card({ title: "Confusion matrix", about }, draw(counts, model.classes.map(String))));
  }

  const heldOut = job.config.validation?.dataset;
  const dataset = heldOut ? await findDataset(heldOut, signal) : trainedOn;
  if (!dataset)
    return [
      ...cards,
      card({
        title: "Column importance",
        about: "It cannot be measured, as the dataset has been deleted.",
      }),
    ];
  const source = heldOut ? "the validation dataset" : "the dataset, training rows included";
  const measuredOn = (/** @type {number} */ rows) => `On ${count(rows, "row")} of ${source}.`;
  const study = { job, model, dataset, measuredOn, signal };
  if (!model.classes) cards.push(predictedCard(study));
  return [...cards, importanceCard(study)];
}
