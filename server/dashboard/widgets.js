// The pieces that every view is made of.
import { h, update } from "./dom.js";
import { duration } from "./format.js";

/**
 * @param {{title: string, about?: Child, tools?: Child}} head
 * @param {Child[]} content
 */
export function card({ title, about, tools }, ...content) {
  const heading = h("div", "", h("h2", "", title), about && h("p", "muted", about));
  return h(
    "section",
    { class: "card stack", "aria-label": title },
    h("header", "spread", heading, tools),
    ...content,
  );
}

/**
 * @param {string} title
 * @param {Child} facts the line under it
 * @param {Child} [tools]
 */
export const pageHead = (title, facts, tools) =>
  h("header", "page-head spread", h("div", "", h("h1", { tabindex: -1 }, title), facts), tools);

/**
 * @param {string} text
 * @param {Child} control
 * @param {string} [hint]
 */
export const field = (text, control, hint) =>
  h("label", { class: "field", title: hint }, h("span", "", text), control);

/**
 * @param {(string | [value: string, text: string])[]} choices
 * @param {string} chosen
 * @param {Record<string, unknown>} attributes
 */
export function select(choices, chosen, attributes = {}) {
  const element = h("select", attributes);
  for (const choice of choices) {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    element.append(h("option", { value, selected: value === chosen }, text));
  }
  return element;
}

/**
 * Radio buttons that look like one switch. The first is chosen.
 * @param {string} name
 * @param {Record<string, string>} choices texts by value
 * @param {(value: string) => void} onChoice
 */
export function segments(name, choices, onChoice) {
  const radios = Object.entries(choices).map(([value, text], i) => {
    const onchange = () => onChoice(value);
    return h("label", "", h("input", { type: "radio", name, checked: i === 0, onchange }), text);
  });
  return h("div", { class: "segments", role: "radiogroup", "aria-label": name }, ...radios);
}

/** @param {{status: Status, reason?: string | null}} run */
export const badge = ({ status, reason }) => h("span", `badge ${status}`, reason ?? status);

/**
 * @param {Child} message
 * @param {"" | "bad"} kind
 */
export const note = (message, kind = "") =>
  h("p", { class: `note ${kind}`, role: kind ? "alert" : null }, message);

/**
 * Keeps a long list short, with the rest a click away.
 * @param {Notice[]} all
 * @param {(code: string) => Child} [remedyFor] what to do about one in the dashboard
 */
export function notices(all, remedyFor) {
  const notes = all.map(({ code, message }) =>
    note(h("span", "spread", message, remedyFor?.(code))),
  );
  if (notes.length <= 4) return notes;
  const more = h("summary", "", `${notes.length - 3} more notices`);
  return [...notes.slice(0, 3), h("details", "", more, h("div", "notes", ...notes.slice(3)))];
}

/**
 * A table that scrolls sideways on a narrow screen.
 * @param {string} name
 */
export function table(name) {
  const head = h("thead");
  const body = h("tbody");
  const scroller = { class: "scroller", tabindex: 0, role: "group", "aria-label": name };
  return {
    element: h("div", scroller, h("table", "", head, body)),
    /**
     * @param {(string | {number: string})[]} headings
     * @param {Child[][]} rows
     */
    show(headings, rows) {
      const kinds = headings.map((each) => (typeof each === "string" ? "" : "number"));
      const texts = headings.map((each) => (typeof each === "string" ? each : each.number));
      update(head, h("tr", "", ...texts.map((text, i) => h("th", kinds[i], text))));
      update(
        body,
        ...rows.map((row) => h("tr", "", ...row.map((cell, i) => h("td", kinds[i], cell)))),
      );
    },
  };
}

/**
 * @param {string} text
 * @param {{fraction: number, eta_seconds: number | null}} progress
 */
export function progressBar(text, { fraction, eta_seconds }) {
  const left =
    eta_seconds === null ? "" : ` · ${duration(Math.max(1, Math.round(eta_seconds)))} left`;
  return h(
    "div",
    "card progress",
    h(
      "p",
      "spread",
      h("span", "", text),
      h("span", "muted", `${Math.floor(fraction * 100)}%${left}`),
    ),
    h("progress", { value: fraction, "aria-label": "Progress" }),
  );
}

/** @param {{name: string, share: number, text: string}[]} items with shares from 0 to 1 */
export function bars(items) {
  const rows = items.map(({ name, share, text }) =>
    h(
      "li",
      "",
      h("span", { class: "clip", title: name }, name),
      h("span", { class: "bar", style: `--share: ${Math.max(share, 0)}` }),
      h("span", "number", text),
    ),
  );
  return h("ul", "bars", ...rows);
}

/**
 * @param {string} title
 * @param {string} text
 * @param {Child} [remedy]
 */
export const emptyPage = (title, text, remedy) =>
  h("div", "empty stack", h("h1", { tabindex: -1 }, title), h("p", "muted", text), remedy);
