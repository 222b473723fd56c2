// One experiment: its facts, workers, videos, world model and logs.
import { showPredictions } from "./charts.js";
import { byId, call, duration, element, hasChanged, json, setOptions, settingsOf, short, stateOf } from "./common.js";

const MOST_VIDEOS = 9;

const fileAddress = (id, path) => `api/file?${new URLSearchParams({ id, path })}`;
const read = async (id, path) => (await call(fileAddress(id, path))).text();
const shellWord = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function showFacts(run) {
  const facts = [
    ["State", stateOf(run)],
    ["Owner", run.owner],
    ["Seed", `${run.seed ?? ""}`],
    ["Steps", short(run.env_steps)],
    ["Updates", short(run.updates)],
    ["Eval return", short(run.eval_return)],
    ["Train return", short(run.train_return)],
    ["Time", duration(run.wall_seconds)],
    ["Time left", run.state === "running" && run.seconds_left !== null && duration(run.seconds_left)],
    ["Restarts", run.restarts],
    ["Settings", settingsOf(run).join(", ")],
  ].filter(([, value]) => value);
  if (!hasChanged("facts", [run.id, facts, run.error, run.warnings])) return;
  byId("name").textContent = run.id;
  byId("error").hidden = !run.error;
  byId("error").textContent = run.error;
  byId("facts").replaceChildren(...facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  byId("warnings").replaceChildren(...run.warnings.map((warning) => element("li", {}, warning)));
}

function showDream(run) {
  byId("dream").hidden = !run.settings.dream;
  if (!hasChanged("dream", [run.id, run.can_play])) return;
  const [link, note] = [byId("play"), byId("how-to-play")];
  link.hidden = !run.can_play;
  note.textContent = run.can_play ? "" : `To play its dream: dreamweir fetch ${shellWord(run.id)} && dreamweir play ${shellWord(`runs/${run.id}`)}`;
  link.onclick = async (event) => {
    event.preventDefault();
    note.textContent = "Loading the model…";
    try {
      location.assign((await json("api/play", { id: run.id })).url);
      note.textContent = "";
    } catch (error) {
      note.textContent = error.message;
    }
  };
}

function showWorkers(workers) {
  byId("workers-section").hidden = workers.length === 0;
  const rows = workers.map((one) => [
    `${one.group === "dream" ? "dream-" : ""}${one.role}-${one.index}`,
    one.waiting_for || "nothing; it works",
    one.device || "–",
    one.restarts ? `${one.restarts}: ${one.restart_cause}` : "0",
  ]);
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  if (hasChanged("workers", rows))
    byId("workers").replaceChildren(row("th", ["Worker", "Waits for", "Device", "Restarts"]), ...rows.map((cells) => row("td", cells)));
}

// Names hold the update's number, so the last of each kind is its newest.
function showVideos(run) {
  const newest = new Map();
  for (const name of run.videos) {
    if (/\.gif$/.test(name) || (/\.mp4$/.test(name) && !run.videos.includes(name.replace(/mp4$/, "gif"))))
      newest.set(name.replace(/update-\d+|\.\w+$/g, ""), name);
  }
  const names = [...newest.values()].slice(0, MOST_VIDEOS);
  byId("videos-section").hidden = names.length === 0;
  // A video may have been seen while it was being written, so it is loaded again after its evaluation.
  const version = [run.eval_return, run.state];
  if (!hasChanged("videos", [run.id, names, version])) return;
  const figures = names.map((name) => {
    const src = `${fileAddress(run.id, `videos/${name}`)}&${new URLSearchParams({ version })}`;
    const video = name.endsWith(".gif") ? element("img", { src, alt: name }) : element("video", { src, controls: true, loop: true });
    return element("figure", {}, video, element("figcaption", {}, name.replace(/update-0+(?=\d)/, "update-")));
  });
  byId("videos").replaceChildren(...figures);
}

function showText(id, text, followsEnd) {
  const box = byId(id);
  if (box.textContent === text) return;
  const wasAtEnd = box.scrollTop + box.clientHeight >= box.scrollHeight - 4;
  box.textContent = text;
  if (followsEnd && wasAtEnd) box.scrollTop = box.scrollHeight;
}

export async function showDetails(id) {
  const run = await json(`api/experiment?${new URLSearchParams({ id })}`);
  showFacts(run);
  showDream(run);
  showWorkers(run.workers);
  showVideos(run);
  const worker = byId("worker");
  setOptions(worker, run.logs.filter((name) => name.endsWith(".log")).map((name) => name.slice(0, -4)));
  const [log, config, predictions] = await Promise.all([
    worker.value ? read(id, `logs/${worker.value}.log`) : "",
    read(id, "config.yaml"),
    read(id, "predictions.json"),
  ]);
  showText("log", log, true);
  showText("config", config, false);
  showPredictions(predictions ? JSON.parse(predictions) : []);
}
