// The only module that knows Chart.js.
import { h } from "./dom.js";
import { number } from "./format.js";
import { linearTicks, logTicks } from "./ticks.js";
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
  /** @type {Figure} */
  let shown = { series: [], x: {}, y: {} };
  const chart = new Chart(canvas, {
    type: "scatter",
    data: { datasets: [] },
    options: options(shown),
  });

  /** @param {Figure} figure */
  function draw(figure) {
    if (signal.aborted) return;
    shown = figure;
    const fits = (/** @type {Point} */ { x, y }) =>
      (x > 0 || !figure.x.log) && (y > 0 || !figure.y.log);
    // Chart.js takes points that it need not parse to be in order.
    const datasets = figure.series.map((each) =>
      dataset(
        each,
        each.points.filter(fits).sort((a, b) => a.x - b.x),
      ),
    );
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
    borderWidth: style === "dots" ? 0 : isDense || style === "rings" ? 1.25 : 2,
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
  const isCrowded = series.filter(({ style }) => style !== "faint" && style !== "point").length > 2;
  return {
    animation: false,
    parsing: false,
    responsive: true,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", axis: isCloud || isCrowded ? "xy" : "x", intersect: false },
    scales: { x: scale(x, isCloud), y: scale(y, true) },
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
 * @param {boolean} isRoomy it has grid lines, and a margin around the points
 * @returns {any} Chart.js types each kind of scale apart
 */
function scale({ title, log, whole, fromZero, names }, isRoomy) {
  /** @param {import("chart.js").Scale} axis */
  function afterDataLimits(axis) {
    const { min, max } = axis;
    if (names) {
      [axis.min, axis.max] = [-0.5, names.length - 0.5];
    } else if (log) {
      const margin = Math.max((max / min) ** 0.04, 1.001);
      [axis.min, axis.max] = [min / margin, max * margin];
    } else if (fromZero) {
      [axis.min, axis.max] = [0, max * (isRoomy ? 1.08 : 1)];
    } else {
      [axis.min, axis.max] = [min - (max - min) * 0.04, max + (max - min) * 0.04];
    }
  }

  /** @param {import("chart.js").Scale} axis */
  function afterBuildTicks(axis) {
    const room = axis.isHorizontal() ? axis.width / 60 : axis.height / 30;
    const ticks = (log ? logTicks : linearTicks)(
      axis.min,
      axis.max,
      Math.max(4, Math.min(room, 10)),
    );
    const values = names
      ? [...names.keys()]
      : ticks.filter((value) => !whole || Number.isInteger(value));
    axis.ticks = values.map((value) => ({ value }));
  }

  return {
    type: log ? "logarithmic" : "linear",
    bounds: "data",
    beginAtZero: !log && fromZero,
    afterDataLimits,
    afterBuildTicks,
    title: { display: Boolean(title), text: title, color: color("muted"), padding: 0 },
    grid: { display: isRoomy, color: color("line"), drawBorder: false, drawTicks: false },
    ticks: {
      color: color("muted"),
      padding: 8,
      maxRotation: names ? 60 : 0,
      autoSkip: !names,
      callback: (/** @type {number} */ value) => names?.[value] ?? number(value, 6),
    },
  };
}
