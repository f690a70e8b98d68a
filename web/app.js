// The page around the views: navigation, sign-in, and the state of the connection.
import { alarmsView } from "./alarms_view.js";
import { assetView } from "./asset_view.js";
import { dataView } from "./data_view.js";
import { notice } from "./dialog.js";
import { h, render } from "./dom.js";
import { fleetView } from "./fleet_view.js";
import { label, whole } from "./format.js";
import { noteIngest } from "./ingest_rate.js";
import { redraw, start, watch } from "./live.js";
import { modelsView } from "./models_view.js";
import { empty, moment, select, when } from "./parts.js";
import { choose, fleetLink, route } from "./route.js";
import { account, session, signIn } from "./session.js";
import { themeSwitch } from "./theme.js";
import { welcome } from "./welcome.js";

/** @typedef {import("./live.js").Watched<{fleets: Fleet[]}>} WatchedFleets */

const FLEET_KEY = "ruld.fleet";
/** @type {Map<string, (fleet: Fleet, fleets: Fleet[]) => import("./dom.js").Content>} */
const FLEET_VIEWS = new Map(
  Object.entries({ fleet: fleetView, asset: assetView, models: modelsView, data: dataView }),
);

/** The fleet in the URL, or else the one last looked at. @param {Fleet[]} fleets */
function currentFleet(fleets) {
  const name = route().fleet ?? localStorage.getItem(FLEET_KEY);
  return fleets.find((fleet) => fleet.name === name) ?? (route().fleet ? undefined : fleets.at(0));
}

/** @param {Fleet[]} fleets */
function view(fleets) {
  const { view: name, fleet: wanted } = route();
  const draw = FLEET_VIEWS.get(name);
  const fleet = currentFleet(fleets);
  if (name === "alarms") return alarmsView(fleets);
  if (draw && fleet) return draw(fleet, fleets);
  if (draw && !wanted) return welcome();
  return empty(
    h("h1", draw ? `There is no fleet named “${wanted}”` : "There is no such page"),
    h("a", { href: "#/" }, "Go to the start"),
  );
}

/** Names what the view shows, which for alarms may be every fleet. @param {Fleet[]} fleets @param {string} here */
function fleetChooser(fleets, here) {
  const names = fleets.map(({ name }) => [name, name]);
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target: { value } }) => {
    if (here === "alarms") choose({ fleet: value, asset: null, offset: null });
    else location.hash = here === "models" || here === "data" ? fleetLink(value, here) : fleetLink(value);
  };
  const props = { "aria-label": "Fleet", onchange };
  return here === "alarms"
    ? select([["", "All fleets"], ...names], { ...props, key: "filter", value: route().query.fleet ?? "" })
    : select(names, { ...props, value: currentFleet(fleets)?.name });
}

/** @param {Fleet[]} fleets @param {number} alarms How many are active. */
function navigation(fleets, alarms) {
  const fleet = currentFleet(fleets)?.name;
  const here = route().view === "asset" ? "fleet" : route().view;
  /** @param {string} name @param {string} href @param {import("./dom.js").Content} [extra] */
  const tab = (name, href, extra) =>
    h("a", { href, "aria-current": here === name && "page" }, label(name), extra);
  return [
    fleets.length > 1 && fleetChooser(fleets, here),
    h(
      "nav",
      { "aria-label": "Views" },
      tab("fleet", fleet ? fleetLink(fleet) : "#/"),
      tab("alarms", "#/alarms", alarms > 0 && h("span.count", whole(alarms))),
      fleet && [tab("models", fleetLink(fleet, "models")), tab("data", fleetLink(fleet, "data"))],
    ),
  ];
}

/** @param {WatchedFleets} fleets */
const lostBanner = ({ received }) =>
  h(
    "div.lost",
    { role: "alert", key: "lost" },
    h("b", "Connection lost. "),
    received && ["What you see is from ", moment(received), " and is no longer updated. "],
    "Trying again…",
  );

/** @param {import("./dom.js").Content} middle @param {import("./dom.js").Content} [state] */
const bar = (middle, state) =>
  h(
    "header.bar",
    h("a.brand", { href: "#/" }, h("img", { src: "web/icon.svg", alt: "" }), "ruld"),
    middle,
    h("div.tools", { key: "tools" }, state, account(), themeSwitch()),
  );

function page() {
  const { data: who, error } = session();
  if (error?.status === 401 || who?.role === "ingest") return [bar(null), h("main", signIn())];

  /** @type {WatchedFleets} This request is also the heartbeat. */
  const fleets = watch("fleets", "v1/fleets", { timeoutMs: 5000 });
  if (!who)
    return [
      bar(null),
      h(
        "main",
        when(session(), () => null),
      ),
    ];
  const alarms = watch("alarm count", "v1/alarms?limit=1").data?.total ?? 0;
  const lost = Boolean(fleets.error) && fleets.error?.status !== 401;
  const { view: name, fleet, asset } = route();
  const known = fleets.data?.fleets ?? [];
  if (fleet && currentFleet(known)) localStorage.setItem(FLEET_KEY, fleet);
  noteIngest(currentFleet(known), fleets.received);
  const state = lost ? "Offline" : alarms > 0 && `(${alarms})`;
  document.title = [state, [asset ?? label(name), fleet, "ruld"].filter(Boolean).join(" · ")]
    .filter(Boolean)
    .join(" ");
  return [
    bar(navigation(known, alarms), h("span.pulse", { class: lost && "off" }, lost ? "Offline" : "Live")),
    lost && lostBanner(fleets),
    h(
      "main",
      { key: [name, fleet, asset].join("/"), class: lost && "outdated" },
      when(fleets, () => view(known)),
    ),
    notice(),
  ];
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  if (oldURL.split("?")[0] !== newURL.split("?")[0]) scrollTo(0, 0);
  redraw();
});
addEventListener("resize", redraw);
start(() => render(/** @type {Element} */ (document.getElementById("app")), page()));
