// Keeps the page up to date. The address names an experiment after its #, or none for the overview.
import { showCurves } from "./charts.js";
import { byId, json } from "./common.js";
import { showDetails } from "./details.js";
import { Overview } from "./overview.js";

const PAUSE_MILLISECONDS = 2000;

let wake = () => {};
let isWanted = true;
function refreshSoon() {
  isWanted = true;
  wake();
}
const overview = new Overview(refreshSoon);

async function refresh() {
  const id = decodeURIComponent(location.hash.slice(1));
  byId("overview").hidden = Boolean(id);
  byId("about").hidden = byId("details").hidden = !id;
  document.title = id ? `${id} · Dreamweir` : "Dreamweir";
  if (id) return Promise.all([showDetails(id), showCurves([id])]);

  const { title, experiments } = await json("api/experiments");
  const counts = new Map();
  for (const run of experiments) {
    const state = run.queue_position ? "queued" : run.state;
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  byId("source").textContent = title;
  byId("counts").textContent = [...counts].map(([state, count]) => `${count} ${state}`).join(" · ") || "No experiments yet";
  overview.show(experiments);
  return showCurves(overview.chosenIds());
}

addEventListener("hashchange", refreshSoon);
document.addEventListener("visibilitychange", refreshSoon);
for (const select of document.querySelectorAll("select")) select.onchange = refreshSoon;

// One refresh runs at a time, so an old answer never overwrites a newer one.
for (;;) {
  if (isWanted || !document.hidden) {
    isWanted = false;
    try {
      await refresh();
      byId("problem").hidden = true;
    } catch (error) {
      byId("problem").hidden = false;
      byId("problem").textContent = `This page is not up to date: ${error.message}`;
    }
  }
  if (!isWanted) await new Promise((resolve) => setTimeout((wake = resolve), PAUSE_MILLISECONDS));
}
