// The options that override how a file is read.
import { h } from "./dom.js";
import { field, select } from "./widgets.js";

/** @type {Record<string, {text: string, choices?: [string, string][]}>} */
const OPTIONS = {
  delimiter: {
    text: "Delimiter",
    choices: [
      [",", "comma"],
      [";", "semicolon"],
      ["\t", "tab"],
      ["|", "pipe"],
      [" ", "space"],
    ],
  },
  decimal: {
    text: "Decimal mark",
    choices: [
      ["dot", "1.5"],
      ["comma", "1,5"],
    ],
  },
  header: {
    text: "First row",
    choices: [
      ["true", "names"],
      ["false", "data"],
    ],
  },
  date_order: {
    text: "Dates",
    choices: [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  },
  pad: { text: "Short rows", choices: [["true", "pad with missing"]] },
  skip: { text: "Lines to skip" },
  encoding: { text: "Encoding" },
};

/** @param {Record<string, string>} given a dataset's `options` */
export function readingFields(given) {
  const controls = Object.entries(OPTIONS).map(([name, { choices }]) => {
    const value = given[name] ?? "";
    if (!choices)
      return h("input", { name, value, placeholder: name === "skip" ? "detect" : "utf-8" });
    const isListed = !value || choices.some(([each]) => each === value);
    return select([["", "detect"], ...choices, ...(isListed ? [] : [value])], value, { name });
  });
  return {
    element: h("div", "fields", ...controls.map((each) => field(OPTIONS[each.name].text, each))),
    /** @param {Record<string, string>} others to keep, such as types */
    read(others = {}) {
      const all = {
        ...others,
        ...Object.fromEntries(controls.map(({ name, value }) => [name, value])),
      };
      return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    },
  };
}
