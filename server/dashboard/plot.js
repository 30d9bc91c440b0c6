// The only module that knows Chart.js.
import { h } from "./dom.js";
import { number } from "./format.js";
import { color, theme } from "./theme.js";

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.font.size = 11;

/**
 * A chart that lives as long as `signal`, and follows the theme.
 * @param {string} name for those who cannot see it
 * @param {AbortSignal} signal
 */
export function plot(name, signal, kind = "") {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  const element = h("div", `plot blank ${kind}`, canvas);
  const chart = new Chart(canvas, { type: "scatter", data: { datasets: [] } });
  /** @type {Figure} */
  let shown = { series: [], x: {}, y: {} };

  /** @param {Figure} figure */
  function draw(figure) {
    if (signal.aborted) return;
    shown = figure;
    const fits = (/** @type {Point} */ { x, y }) =>
      (x > 0 || !figure.x.log) && (y > 0 || !figure.y.log);
    const datasets = figure.series.map((each) => dataset(each, each.points.filter(fits)));
    element.classList.toggle("blank", !datasets.some(({ data }) => data.length));
    chart.data.datasets = datasets;
    chart.options = options(figure);
    chart.update("none");
  }

  theme.addEventListener("change", () => draw(shown), { signal });
  if (signal.aborted) chart.destroy();
  signal.addEventListener("abort", () => chart.destroy());
  return { element, draw };
}

/**
 * @param {Series} series
 * @param {Point[]} data
 */
function dataset({ label, color: name, style = "line" }, data) {
  const isCloud = style === "dots" || style === "rings";
  const isDense = data.length > 300;
  return {
    label,
    data,
    showLine: !isCloud,
    borderColor: color(name, style === "faint" ? 0.2 : 1),
    backgroundColor: color(name, style === "rings" ? 0.1 : isDense ? 0.4 : 1),
    borderWidth: style === "dots" ? 0 : isDense || style !== "line" ? 1.25 : 2,
    borderDash: style === "dashed" ? [6, 3] : [],
    borderJoinStyle: /** @type {const} */ ("bevel"),
    pointRadius: isCloud || data.length === 1 ? (isDense ? 2.5 : 4) : 0,
    pointHoverRadius: style === "faint" ? 0 : 5,
  };
}

/**
 * @param {Figure} figure
 * @returns {import("chart.js").ChartOptions<"scatter">}
 */
function options({ series, x, y }) {
  const isCloud = series.some(({ style }) => style === "dots");
  const isCrowded = series.filter(({ style }) => style !== "faint").length > 2;
  return {
    animation: false,
    parsing: false,
    responsive: true,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", axis: isCloud || isCrowded ? "xy" : "x", intersect: false },
    scales: { x: scale(x, isCloud, isCloud), y: scale(y, true, true) },
    plugins: {
      legend: { display: false },
      tooltip: {
        filter: (item) => series[item.datasetIndex].style !== "faint",
        backgroundColor: color("ink"),
        titleColor: color("surface"),
        bodyColor: color("surface"),
        padding: 8,
        boxPadding: 4,
        usePointStyle: true,
        callbacks: {
          title: ([item]) =>
            item ? `${x.title}: ${x.names?.[item.parsed.x] ?? number(item.parsed.x)}` : "",
          label: (item) => `${item.dataset.label}: ${number(item.parsed.y)}`,
        },
      },
    },
  };
}

/**
 * @param {Axis} axis
 * @param {boolean} hasGrid
 * @param {boolean} hasMargin
 * @returns {any} Chart.js types each kind of scale apart
 */
function scale({ title, log, whole, names }, hasGrid, hasMargin) {
  const common = {
    type: log ? "logarithmic" : "linear",
    bounds: hasMargin && !log ? "ticks" : "data",
    title: { display: Boolean(title), text: title, color: color("muted") },
    grid: { display: hasGrid, color: color("line"), drawBorder: false, drawTicks: false },
    ticks: {
      color: color("muted"),
      padding: 8,
      maxRotation: names ? 60 : 0,
      maxTicksLimit: names ? undefined : 7,
      autoSkip: !names,
      includeBounds: false,
      precision: whole ? 0 : undefined,
      callback: (/** @type {number} */ value) => names?.[value] ?? number(value, 6),
    },
  };
  /** @param {import("chart.js").Scale} built */
  function placeTicks(built) {
    const values = names ? [...names.keys()] : logTicks(built.min, built.max);
    built.ticks = values.map((value) => ({ value }));
  }
  /** @param {import("chart.js").Scale} built */
  function addMargin(built) {
    const margin = Math.max((built.max / built.min) ** 0.04, 1.001);
    [built.min, built.max] = [built.min / margin, built.max * margin];
  }
  if (names) return { ...common, min: -0.5, max: names.length - 0.5, afterBuildTicks: placeTicks };
  return log ? { ...common, afterDataLimits: addMargin, afterBuildTicks: placeTicks } : common;
}

/**
 * Round values, a handful of them, whether the axis spans thirty decades or a tenth of one.
 * @param {number} min
 * @param {number} max
 */
function logTicks(min, max) {
  const decades = Math.log10(max / min);
  if (!(decades > 0 && Number.isFinite(decades))) return [min];
  const values = [];
  if (decades < 0.8) {
    const unit = 10 ** Math.floor(Math.log10((max - min) / 3));
    const step = unit * ([5, 2].find((times) => (max - min) / (unit * times) >= 3) ?? 1);
    for (let i = Math.ceil(min / step); i * step <= max; i++) values.push(i * step);
    return values;
  }
  const digits = decades < 2 ? [1, 2, 5] : decades < 3 ? [1, 3] : [1];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power += Math.ceil(decades / 6))
    values.push(...digits.map((digit) => digit * 10 ** power));
  return values.filter((value) => value >= min && value <= max);
}
