// Light or dark: the system's choice, until the visitor makes one. base.css has the colours.
import { h } from "./dom.js";

const KEY = "descentd.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, string>} */
const colors = new Map();

/** Tells of "change". */
export const theme = new EventTarget();

function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
  colors.clear();
  theme.dispatchEvent(new Event("change"));
}

export function toggleTheme() {
  if (localStorage.getItem(KEY) === (system.matches ? "light" : "dark"))
    localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, system.matches ? "light" : "dark");
  apply();
}

/**
 * A CSS variable's colour in a form that a canvas takes.
 * @param {string} name
 */
export function color(name, opacity = 1) {
  if (!colors.has(name)) {
    const probe = document.body.appendChild(h("i", { style: `color: var(--${name})` }));
    colors.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return `${colors.get(name)}`.replace(")", `, ${opacity})`);
}

system.addEventListener("change", apply);
apply();
