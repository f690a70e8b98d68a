// Light or dark: as the system has it, until the user picks the other.
import { h } from "./dom.js";
import { redraw } from "./live.js";

const THEME_KEY = "ruld.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

export const theme = () => localStorage.getItem(THEME_KEY) ?? systemTheme();

function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
  redraw();
}

system.addEventListener("change", redraw);
apply();

export function themeSwitch() {
  const other = theme() === "dark" ? "light" : "dark";
  const onclick = () => {
    if (other === systemTheme()) localStorage.removeItem(THEME_KEY);
    else localStorage.setItem(THEME_KEY, other);
    apply();
  };
  const name = `Switch to the ${other} theme`;
  return h("button.quiet.theme", { onclick, "aria-label": name, title: name });
}

/** @type {Map<string, string>} */
const resolved = new Map();

/** A colour of theme.css as a canvas takes it. @param {string} name */
export function colour(name) {
  const key = `${theme()} ${name}`;
  if (!resolved.has(key)) {
    const probe = document.body.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    resolved.set(key, getComputedStyle(probe).color);
    probe.remove();
  }
  return String(resolved.get(key));
}
