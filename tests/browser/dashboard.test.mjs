// The dashboard in a real browser, against the real daemon.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { deploy, failedLives, simulated, toCsv } from "../system/fixture.mjs";
import { Daemon, eventually, file, parseCsv, root, ruld, sanitized, scratch } from "../system/harness.mjs";
import { audit, button, confirm, figure, launch, loaded, region, tab, visit } from "./page.mjs";

const PUMPS = "/v1/fleets/pumps";
const ALARMS = { horizon: 15, warning: 0.6, critical: 0.7 };
const MARKUP = "<img src=x onerror=alert(1)>";
const options = { skip: sanitized && "the page is the same under the sanitizers" };
const browser = sanitized ? undefined : await launch();
after(() => browser?.close());

const named = (rows, asset) => rows.map((row) => ({ ...row, asset }));
const ranking = (page) => page.locator(".ranking td.asset").allTextContents();
const ranked = (page, ...names) =>
  eventually(async () => String(await ranking(page)) === String(names), `the order ${names}`);
const alarmed = (daemon, count) =>
  eventually(async () => (await daemon.get("/v1/alarms")).total >= count, "alarms");

/** Three pumps: one about to fail, one late in life and one young. */
async function plant(t, { worn = "worn", config, headers } = {}) {
  const fixture = simulated();
  const daemon = await Daemon.start(t, { config });
  const lives = failedLives(fixture, 3);
  await daemon.call("PUT", PUMPS, { ...fixture.settings, alarms: ALARMS }, headers);
  await daemon.post(`${PUMPS}/models?activate=true`, readFileSync(fixture.model), headers);
  const rows = [
    named(lives[0], worn),
    named(lives[1].slice(0, -35), "middling"),
    named(lives[2].slice(0, 20), "young"),
  ];
  await daemon.post(`${PUMPS}/readings`, rows.flat(), headers);
  return { daemon, fixture, lives };
}

test("an operator finds the worst asset, reads why, acknowledges and replaces it", options, async (t) => {
  const { daemon, lives } = await plant(t);
  await alarmed(daemon, 1);
  await visit(browser, daemon, "", async (page) => {
    const worst = page.locator(".ranking tbody tr").first();
    await worst.getByText(/(vibration|bearing_temperature) high/).waitFor();
    assert.match(await worst.innerText(), /worn\s+(Critical|Warning)/);
    await audit(page);
    await page.getByRole("link", { name: /^1\s*(Critical|Warning)/ }).click();
    await ranked(page, "worn");

    await worst.getByRole("link").click();
    const why = await daemon.get(`${PUMPS}/assets/worn/explanation`);
    const sentence = await region(page, "Why").locator(".sentence").innerText();
    const [, name, value, expected] = /^Mainly, (\w+) is ([\d.]+)\s\S+ where ([\d.]+)\s\S+ is expected/.exec(
      sentence,
    );
    assert.equal(name, why.sensors[0].name);
    assert.ok(
      Math.abs(value - why.sensors[0].value) < 0.01 && Math.abs(expected - why.sensors[0].expected) < 0.01,
    );
    assert.equal(parseInt(await figure(page, "Life left").innerText()), Math.round(why.rul));
    await audit(page);

    await button(page, "Acknowledge").click();
    await page.getByLabel("Comment").fill("seal ordered");
    await audit(page);
    await confirm(page, "Acknowledge");
    await page.getByText("“seal ordered”").waitFor();
    assert.equal((await daemon.get(`/v1/alarms/${why.alarm.id}`)).acknowledged.comment, "seal ordered");

    await button(page, "Record an event").click();
    await confirm(page, "Record");
    await region(page, "Events").getByText("Replacement").waitFor();
    const renewed = lives[2].slice(0, 20).map((row) => ({ ...row, cycle: row.cycle + why.cycle }));
    await daemon.post(`${PUMPS}/readings`, named(renewed, "worn"));
    await eventually(
      async () => parseInt(await figure(page, "Life left").innerText()) > why.rul + 30,
      "RUL to recover",
    );
    await button(page, "Shelve").waitFor({ state: "detached" });

    await region(page, "Lives").getByRole("link", { name: "Life 0" }).click();
    await region(page, "Remaining life")
      .locator(".legend b", { hasText: new RegExp(`^${Math.round(why.rul)} `) })
      .waitFor();
    await page.getByRole("link", { name: "Alarm history" }).click();
    await page.getByText(/Cleared .*\(maintenance\)/).waitFor();
  });
});

test("an engineer cancels a training, retrains, activates and rolls back", options, async (t) => {
  const { daemon, fixture } = await plant(t);
  await daemon.post(`${PUMPS}/events`, fixture.events);
  await daemon.post(`${PUMPS}/readings`, fixture.history);
  await visit(browser, daemon, "#/fleets/pumps/models", async (page) => {
    const train = async (epochs) => {
      await button(page, "Train a model").click();
      await page.getByLabel("Epochs").fill(epochs);
      await page.getByLabel("Ensemble members").fill("2");
      await confirm(page, "Start training");
    };
    await train("1000");
    await page.getByRole("img", { name: "Loss by epoch" }).waitFor();
    await button(page, "Cancel").click();
    await confirm(page, "Cancel training");
    await region(page, "Training").getByText("Cancelled").waitFor();

    await train("3");
    await region(page, "Model 2 beside the active model").locator(".sentence").waitFor();
    await audit(page);
    await button(page, "Activate model 2").click();
    assert.equal((await daemon.get(PUMPS)).model, 1);
    await confirm(page, "Activate");
    await page.getByText("Model 2 is active for pumps").waitFor();

    await button(page, "Roll back").click();
    await page.getByRole("heading", { name: "Roll back to model 1" }).waitFor();
    await confirm(page, "Roll back");
    await region(page, "Decisions").getByText("Rolled back: model 1").waitFor();
    assert.equal((await daemon.get(`${PUMPS}/assets/worn/rul`)).model, 1);
    assert.equal(await button(page, "Roll back").count(), 0);

    await region(page, "Versions").getByRole("link", { name: "Model 1" }).click();
    const saved = page.waitForEvent("download");
    await button(region(page, "Versions"), "Download").last().click();
    assert.deepEqual(readFileSync(await (await saved).path()), readFileSync(fixture.model));
  });
});

test("the fleet is searched, sorted, planned for and exported", options, async (t) => {
  const { daemon } = await plant(t);
  await visit(browser, daemon, "", async (page) => {
    await ranked(page, "worn", "middling", "young");
    await button(page, "Asset").click();
    await ranked(page, "middling", "worn", "young");
    await page.getByLabel("Search").pressSequentially("NG");
    await ranked(page, "middling", "young");
    await page.reload();
    await ranked(page, "middling", "young");

    const saved = page.waitForEvent("download");
    await button(page, "Export CSV").click();
    const exported = parseCsv(readFileSync(await (await saved).path(), "utf8"));
    assert.deepEqual(
      exported.map((row) => row.asset),
      ["middling", "young"],
    );

    await tab(page, "Fleet");
    await page.getByLabel("Next planned stop").fill("10");
    await page.getByLabel("Chance of failing").selectOption("50% or more");
    await page.getByText("1 asset may fail within 10 cycles").waitFor();
    await ranked(page, "worn");

    await page.getByRole("link", { name: "Stale" }).click();
    await page.getByText("No asset matches.").waitFor();

    await button(page, "Alarm thresholds").click();
    await page.getByRole("dialog").getByLabel("Warning").fill("0.25");
    await confirm(page, "Save");
    assert.deepEqual((await daemon.get(PUMPS)).alarms, { ...ALARMS, warning: 0.25 });

    await page.getByText("warning at a 25% chance").waitFor();
    for (const enabled of [false, true]) {
      await button(page, "Alarm thresholds").click();
      await page.getByLabel("Raise alarms").setChecked(enabled);
      await confirm(page, "Save");
      await page.getByText(enabled ? "warning at a 25% chance" : "alarms are off").waitFor();
    }
  });
});

test("rows stay under the pointer, and a lost connection is announced", options, async (t) => {
  const { daemon, lives } = await plant(t);
  const steps = async (page) => {
    await ranked(page, "worn", "middling", "young");
    await page.getByRole("link", { name: "middling" }).hover();
    await daemon.post(`${PUMPS}/readings`, named(lives[2].slice(0, -12), "young"));
    await page.getByText("Order held").waitFor();
    assert.deepEqual(await ranking(page), ["worn", "middling", "young"]);
    await page.getByRole("heading", { name: "pumps" }).hover();
    await ranked(page, "worn", "young", "middling");

    const banner = page.getByRole("alert").filter({ hasText: "Connection lost" });
    daemon.process.kill("SIGSTOP");
    await banner.waitFor().finally(() => daemon.process.kill("SIGCONT"));
    await banner.waitFor({ state: "detached" });
    await daemon.kill();
    await banner.waitFor();
    assert.equal((await ranking(page)).length, 3);
    assert.match(await page.title(), /^Offline/);
  };
  await visit(browser, daemon, "", steps, { expected: /net::ERR_/ });
});

test("names and notes stay text, wherever they are shown", options, async (t) => {
  const { daemon, fixture, lives } = await plant(t, { worn: MARKUP });
  const awkward = "a/b?c#d%41 &é";
  await daemon.call("PATCH", PUMPS, {
    sensors: [...fixture.sensors, MARKUP, "constructor"],
    units: { vibration: MARKUP },
  });
  await daemon.post(`${PUMPS}/readings`, named(lives[1].slice(0, 5), awkward));
  await daemon.post(`${PUMPS}/events`, { asset: MARKUP, kind: "note", cycle: 9, note: MARKUP });
  await alarmed(daemon, 1);
  await visit(browser, daemon, "", async (page) => {
    const assertText = async () => {
      await loaded(page);
      assert.equal(await page.locator("img[src=x]").count(), 0);
    };
    await page.getByRole("link", { name: awkward }).click();
    await figure(page, "Age").getByText("5").waitFor();
    assert.equal(await page.locator("h1").innerText(), awkward);
    await page.goBack();
    await page.getByRole("link", { name: MARKUP }).click();
    await region(page, "Events").getByText(MARKUP).waitFor();
    await region(page, "Why").getByText(MARKUP).first().waitFor();
    await button(region(page, "Sensors"), "Next").click();
    await region(page, "Sensors").getByRole("heading", { name: MARKUP, exact: true }).waitFor();
    await region(page, "Sensors").getByRole("heading", { name: "constructor", exact: true }).waitFor();
    await assertText();

    await tab(page, "Alarms");
    const row = page.getByRole("row").filter({ hasText: MARKUP });
    await button(row, "Shelve").click();
    await page.getByLabel("Comment").fill(MARKUP);
    await confirm(page, "Shelve");
    await row.getByText(`“${MARKUP}”`).waitFor();
    await assertText();
    await audit(page);
    await button(row, "Unshelve").click();
    await button(row, "Shelve").waitFor();
  });
});

test("an empty daemon leads to a model, and to readings by way of a preview", options, async (t) => {
  const daemon = await Daemon.start(t);
  const fixture = simulated();
  const rows = failedLives(fixture, 1)[0].slice(0, 30);
  const table = toCsv(rows.map((row, i) => ({ ...row, flow: i === 3 ? null : row.flow, remark: "x" })));
  const steps = async (page) => {
    await page.getByText(`${daemon.url}${PUMPS}/models?activate=true`).waitFor();
    await audit(page);
    await button(page, "Copy").first().click();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^ruld train .*\ncurl /);

    await button(page, "Upload a model").click();
    await page.getByLabel("Name of the fleet").fill("pumps");
    await page.getByLabel("Model file").setInputFiles(file("wrong.model", "not a model"));
    await button(page, "Upload").click();
    await page.getByRole("dialog").getByRole("alert").waitFor();
    await page.getByLabel("Model file").setInputFiles(fixture.model);
    await confirm(page, "Upload");

    await page.getByRole("link", { name: "Upload a CSV" }).click();
    await page.getByLabel("CSV file").setInputFiles(file("readings.csv", table));
    await region(page, "Upload readings").getByRole("alert").getByText("remark").waitFor();
    await page.getByLabel("Columns to ignore").fill("remark");
    await page.keyboard.press("Enter");
    await page.getByText("Read as missing: “Bad” (1)").waitFor();
    assert.equal((await daemon.get(PUMPS)).assets, 0);
    await audit(page);
    await button(page, "Store readings").click();
    await figure(page, "Stored").getByText("30").waitFor();

    await daemon.request("POST", "/write", "pumps,asset=7 cycle=1i,vibration=\n");
    await region(page, "Rejected").getByText("vibration=").first().waitFor();
    await daemon.post(`${PUMPS}/readings`, { ...rows[0], cycle: 90_000 });
    await page.reload();
    await button(page, "Release").click();
    await confirm(page, "Release");
    await page.getByText("No reading is set aside.").waitFor();

    await page.goto(`${daemon.url}/#/fleets/pumps/assets/nobody`);
    await page.getByRole("alert").getByText("nobody").waitFor();
    await page.goto(`${daemon.url}/#/fleets/pumps/assets/..`);
    await page.getByRole("alert").getByText("A name made of dots").waitFor();
    await page.goto(`${daemon.url}/#/fleets/%zz`);
    await page.getByText("There is no such page").waitFor();
  };
  const permissions = ["clipboard-read", "clipboard-write"];
  await visit(browser, daemon, "", steps, { expected: /status of 4(00|04|22)/, permissions });
});

test("a token signs in, and each role sees only the controls that it can use", options, async (t) => {
  const tokens = join(scratch(), "tokens");
  const secret = (role) => ruld(["token", role, "--role", role, "--file", tokens]).trim();
  const [admin, operate, read] = ["admin", "operate", "read"].map(secret);
  const headers = { authorization: `Bearer ${admin}` };
  const { daemon } = await plant(t, { config: `tokens_file = ${tokens}\n`, headers });
  await eventually(
    async () => (await daemon.call("GET", "/v1/alarms", undefined, headers)).total,
    "an alarm",
  );
  const steps = async (page) => {
    const signIn = async (token) => {
      await page.getByLabel("Token").fill(token);
      await button(page, "Sign in").click();
    };
    const changing = /Acknowledge|Shelve|Record|Set the age|Delete|Train|Upload|Activate|Roll back|thresholds|CSV file/;
    const controls = async () => {
      const found = [];
      for (const [hash, sign] of [
        ["", "Export CSV"],
        ["/assets/worn", "raised"],
        ["/models", "Versions"],
        ["/data", "Ingest"],
      ]) {
        await page.goto(`${daemon.url}/#/fleets/pumps${hash}`);
        await page.getByText(sign).first().waitFor();
        await loaded(page);
        found.push(...(await page.locator("button, label").filter({ hasText: changing }).allInnerTexts()));
      }
      await button(page, "Sign out").click();
      return found;
    };
    await signIn("wrong");
    await page.getByText("That token is not known here.").waitFor();
    await audit(page);
    await signIn(read);
    await page.getByRole("heading", { name: "worn" }).waitFor();
    assert.deepEqual(await controls(), []);
    await signIn(operate);
    await button(page, "Sign out").waitFor();
    assert.deepEqual(await controls(), ["Record an event", "Acknowledge", "Shelve", "Set the age"]);
  };
  await visit(browser, daemon, "#/fleets/pumps/assets/worn", steps, { expected: /status of 401/ });
});

test("a time clock with expert knowledge is charted, zoomed and given local times", options, async (t) => {
  const fixture = simulated("time");
  const model = join(scratch(), "model");
  const specs = [
    "--expect",
    join(root, "conf/hme/pump-temperature.json"),
    "--life-law",
    join(root, "conf/hme/pump-life.json"),
  ];
  ruld([
    "train",
    fixture.path("train.csv"),
    "--events",
    fixture.path("events.csv"),
    ...specs,
    "--epochs",
    "2",
    "--members",
    "2",
    "--out",
    model,
  ]);
  const daemon = await Daemon.start(t);
  const [life] = failedLives(fixture, 1);
  await deploy(daemon, "pumps", model);
  await daemon.call("PATCH", PUMPS, { units: { bearing_temperature: "°C" } });
  await daemon.post(`${PUMPS}/readings`, named(life, "p"));
  const steps = async (page) => {
    const knowledge = region(page, "Expert knowledge");
    await knowledge.getByRole("cell", { name: "data sheet" }).waitFor();
    await knowledge.locator(".legend", { hasText: /Residual of bearing_temperature, °C.*\d/ }).waitFor();
    await audit(page);

    const box = await page.getByRole("img", { name: "Hours left" }).boundingBox();
    await page.mouse.move(box.x + 0.3 * box.width, box.y + 100);
    await page.mouse.down();
    await page.mouse.move(box.x + 0.6 * box.width, box.y + 100, { steps: 3 });
    const zoomed = page.waitForResponse(/history.*from=/);
    await page.mouse.up();
    const { points } = await (await zoomed).json();
    assert.ok(
      points.length > 0.2 * life.length && points.length < 0.4 * life.length,
      `${points.length} points`,
    );
    await page.mouse.move(box.x + 0.5 * box.width, box.y + 100);
    await eventually(async () => {
      await page.mouse.move(box.x + 0.5 * box.width, box.y + 90, { steps: 2 });
      const places = await page.locator(".place").allInnerTexts();
      return places.length > 6 && places[0] && new Set(places).size === 1;
    }, "every chart to show the time pointed at");
    await button(page, "Whole life").click();
    assert.doesNotMatch(page.url(), /from=/);

    await button(page, "Record an event").click();
    await page.getByLabel("What happened").selectOption("Note only");
    await page.getByLabel("When").fill("2020-07-01T14:30");
    await confirm(page, "Record");
    assert.equal((await daemon.get(`${PUMPS}/events`)).events[0].time, "2020-07-01T12:30:00Z");
    await region(page, "Events").getByText("2020-07-01 14:30:00").waitFor();
    await button(page, "Delete").click();
    await confirm(page, "Delete");
    await page.getByText("No event has been recorded.").waitFor();
  };
  await visit(browser, daemon, "#/fleets/pumps/assets/p", steps, { timezoneId: "Europe/Berlin" });
});

test("the value pointed at stays on show as readings arrive", options, async (t) => {
  const { daemon, lives } = await plant(t);
  await visit(browser, daemon, "#/fleets/pumps/assets/young", async (page) => {
    const chart = page.locator(".chart.tall");
    await chart.getByRole("img").hover();
    const place = await eventually(() => chart.locator(".place").innerText(), "the cycle pointed at");
    await daemon.post(`${PUMPS}/readings`, named(lives[2].slice(20, 45), "young"));
    await chart.locator(".dygraph-axis-label-x", { hasText: "40" }).waitFor();
    assert.equal(await chart.locator(".place").innerText(), place);
    await page.getByRole("heading", { name: "young" }).hover();
    await chart.locator(".cursor").waitFor({ state: "hidden" });
  });
});

test("a short list of what may fail says what it leaves out", options, async (t) => {
  const { daemon, lives } = await plant(t);
  const failures = lives.map((life) => ({ asset: life[0].asset, cycle: life.at(-1).cycle, kind: "failure" }));
  const model = join(scratch(), "model");
  const [readings, events] = [lives.flat(), failures].map((rows) => file("rows.csv", toCsv(rows)));
  ruld(["train", readings, "--events", events, "--epochs", "2", "--members", "2", "--out", model]);
  const steps = async (page) => {
    await page.getByText(/^At least \d assets? may fail within 500 cycles/).waitFor();
    await page.getByText("The model sees only 60 cycles ahead.").waitFor();
    const listed = await ranking(page);
    assert.ok(listed[0] === "worn" && !listed.includes("young"), String(listed));
    await page.getByRole("link", { name: "List them all" }).click();
    await ranked(page, "worn", "middling", "young");

    await page.goto(`${daemon.url}/#/fleets/pumps?horizon=10&search=young`);
    await page.getByText("Of those that match the filters, 0 assets may fail").waitFor();

    await page.goto(`${daemon.url}/#/fleets/pumps?status=unheard`);
    await page.getByRole("link", { name: "Clear the filters" }).click();
    await ranked(page, "worn", "middling", "young");

    await deploy(daemon, "pumps", model);
    await page.getByLabel("Next planned stop").fill("10");
    await page.getByText("The chance of failing is unknown.").waitFor();
    await tab(page, "Models");
    const { note } = (await daemon.get(`${PUMPS}/models`)).models.find(({ version }) => version === 2);
    await region(page, "Versions").getByText(note).waitFor();
  };
  await visit(browser, daemon, "#/fleets/pumps?horizon=500", steps, { expected: /status of 400/ });
});

test("alarms give the life left now, and are seen from other fleets", options, async (t) => {
  const { daemon, fixture, lives } = await plant(t);
  await daemon.put("/v1/fleets/fans", fixture.settings);
  await daemon.call("PATCH", PUMPS, { alarms: { warning: 45, critical: 0.001 } });
  await alarmed(daemon, 2);
  await visit(browser, daemon, "#/fleets/fans", async (page) => {
    await page.getByRole("complementary").getByRole("link", { name: "pumps" }).click();
    await ranked(page, "worn", "middling", "young");

    await tab(page, "Alarms");
    await daemon.post(`${PUMPS}/readings`, named(lives[1].slice(-35, -10), "middling"));
    const { rul } = await daemon.get(`${PUMPS}/assets/middling/rul`);
    const row = page.getByRole("row").filter({ hasText: "middling" });
    await row.locator(".now b", { hasText: new RegExp(`^${Math.round(rul)} cycles`) }).waitFor();
    await audit(page);

    const chooser = page.getByRole("combobox", { name: "Fleet", exact: true });
    assert.equal(await chooser.inputValue(), "");
    await chooser.selectOption("fans");
    await page.getByText("No alarm matches.").waitFor();

    await page.goto(`${daemon.url}/#/alarms?fleet=pumps&asset=young`);
    await page.getByRole("link", { name: "all assets" }).click();
    await row.waitFor();
  });
});

test("the sensor that puts an asset out of range is named", options, async (t) => {
  const { daemon, lives } = await plant(t);
  await daemon.post(`${PUMPS}/readings`, { ...lives[2][20], asset: "young", flow: 5000 });
  await visit(browser, daemon, "", async (page) => {
    await page.getByText("flow high, beyond the training data").waitFor();
    await page.getByRole("link", { name: "young" }).click();
    await page.getByText(/Furthest out, flow is 5,000/).waitFor();
  });
});

test("a life law on a time clock predicts once the age is set", options, async (t) => {
  const fixture = simulated("time");
  const model = join(scratch(), "model");
  const law = join(root, "conf/hme/pump-life.json");
  ruld(["train", "--life-law", law, "--settings", fixture.path("settings.json"), "--out", model]);
  const daemon = await Daemon.start(t);
  await deploy(daemon, "pumps", model);
  await daemon.post(`${PUMPS}/readings`, named(failedLives(fixture, 1)[0].slice(0, 20), "p"));
  await visit(browser, daemon, "#/fleets/pumps/assets/p", async (page) => {
    await region(page, "Why").getByText("The life law needs the asset's age.").waitFor();
    await button(page, "Set the age").click();
    await page.getByLabel("Age at the first reading").fill("100");
    await confirm(page, "Save");
    await figure(page, "Age").getByText("119").waitFor();
    await region(page, "Events").getByText("first reading").waitFor();
    await region(page, "Why").getByRole("cell", { name: "vendor" }).waitFor();
  });
});

test("a dead feed's alarm is solid only until it is acknowledged", options, async (t) => {
  const { daemon, lives } = await plant(t);
  await daemon.call("PATCH", PUMPS, { stale_seconds: 2 });
  const rows = Array.from({ length: 12 }, (_, i) => ({ ...lives[0][0], asset: `quiet-${i}` }));
  await daemon.post(`${PUMPS}/readings`, rows);
  const alarm = await eventually(async () => {
    const [found] = (await daemon.get("/v1/alarms?kind=feed")).alarms;
    return found?.level === "critical" && found;
  }, "the feed's alarm");
  await visit(browser, daemon, "", async (page) => {
    await page.locator(".callout .level.new").waitFor();
    await daemon.post(`/v1/alarms/${alarm.id}/acknowledge`, {});
    await page.locator(".callout .level:not(.new)").waitFor();
  });
});
