// Opens the dashboard in Chromium, and holds every page to the rules that hold for all of them.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const DESK = { width: 1440, height: 900 };
const PHONE = { width: 390, height: 844 };

export function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((directory) => join(directory, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "the browser tests need chromium on the PATH");
  return chromium.launch({ executablePath });
}

/**
 * Runs `steps` on a new page. Afterwards there must have been no error in the console but those that
 * `expected` matches, no script's dialog, and no request to anything but the daemon.
 */
export async function visit(browser, daemon, hash, steps, { expected, ...options } = {}) {
  const page = await browser.newPage({ viewport: DESK, ...options });
  page.setDefaultTimeout(60_000);
  const { url } = daemon;
  const faults = [];
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type()) && !expected?.test(message.text())) {
      faults.push(`${message.text()} ${message.location().url}`);
    }
  });
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => new URL(request.url()).origin === url || faults.push(request.url()));
  try {
    await page.goto(`${url}/${hash}`);
    await steps(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const tab = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
export const loaded = (page) => page.locator("main:not(:has(.loading))").waitFor();
export const figure = (page, name) =>
  page.locator(".figure", { has: page.getByText(name, { exact: true }) }).locator(".value");

/** Presses the open dialog's button, and waits until the daemon has agreed. */
export async function confirm(page, verb) {
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}

/** Runs in the page: the alarm tags whose word wraps or spills. */
const crampedTags = () =>
  [...document.querySelectorAll(".level")]
    .filter((tag) => tag.scrollWidth > tag.clientWidth || tag.clientHeight > 24)
    .map((tag) => tag.textContent);

/** Light on a desk and dark on a phone: axe finds nothing serious, and nothing sticks out sideways. */
export async function audit(page) {
  await loaded(page);
  for (const [viewport, colorScheme] of [
    [PHONE, "dark"],
    [DESK, "light"],
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await assertAccessible(page);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), viewport.width);
    assert.deepEqual(await page.evaluate(crampedTags), []);
  }
}
