// The page's behaviour. Whatever comes from a file or a plugin is set as text, never parsed as markup.
import { drawChart, drawGraph, size } from "./drawing.js";

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const runs = new Map();
let shown = null, paint = null, frames = [], described = 0;

function make(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function say(id, text, kind = "") {
  Object.assign($(id), { textContent: text ?? "", hidden: !text, className: `message ${kind}` });
}

async function call(path, body) {
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && { method: "POST", ...(body instanceof FormData ? { body } : json) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// Runs an action, and shows in one place why it failed.
const reporting = (where, action) => async (event) => {
  event?.preventDefault();
  say(where, "");
  try {
    await action();
  } catch (error) {
    say(where, error instanceof TypeError ? "The server does not answer. Is `grape ui` still running?" : error.message, "bad");
  }
};

async function follow(number, onNews) {
  const job = { number, events: [] };
  do {
    const { events, ...rest } = await call(`jobs/${number}?since=${job.events.length}`);
    onNews(Object.assign(job, rest, { events: job.events.concat(events) }));
    if (job.state === "running") await pause(200);
  } while (job.state === "running");
  return job;
}

// Plug

async function refresh() {
  const catalog = await call("catalog");
  for (const [id, first] of Object.entries({ algorithm: "dijkstra", graph: "lesmis", partitioner: "range" })) {
    const chosen = $(id).value, groups = Object.entries(catalog[`${id}s`]).filter(([, names]) => names.length);
    $(id).replaceChildren(...groups.map(([label, names]) => make("optgroup", { label }, ...names.map((name) => new Option(name, name)))));
    $(id).value = groups.some(([, names]) => names.includes(chosen)) ? chosen : first;
  }
  return catalog;
}

function showCode(title, code) {
  for (const tab of $("tabs").children) tab.ariaSelected = tab.textContent === title;
  const pieces = code.split(/("""[^]*?"""|#.*|"[^"\n]*"|\b(?:def|class|for|in|if|elif|else|while|return|import|from|not|and|or|yield|continue|break|lambda)\b)/);
  const kind = (piece) => (piece[0] === "#" ? "remark" : piece[0] === '"' ? "text" : "keyword");
  $("code").replaceChildren(...pieces.map((piece, i) => (i % 2 ? make("span", { className: kind(piece) }, piece) : piece)));
}

async function describe(keep = {}) {
  const turn = ++described;
  $("summary").textContent = "Loading…";
  for (const id of ["tabs", "code", "parameters"]) $(id).replaceChildren();
  const plugin = await call("describe", { algorithm: $("algorithm").value }).finally(() => ($("summary").textContent = ""));
  if (turn !== described) return;
  $("summary").textContent = plugin.summary;
  const parts = Object.entries(plugin.code);
  $("tabs").append(...parts.map(([title, code]) => make("button", { role: "tab", onclick: () => showCode(title, code) }, title)));
  showCode(...parts[0]);
  $("parameters").append(...plugin.parameters.map(({ name, help, default: fallback, switch: isSwitch }) => {
    const input = make("input", { name, ...(isSwitch ? { type: "checkbox", defaultChecked: fallback } : { placeholder: fallback ?? "" }) });
    if (name in keep) input[isSwitch ? "checked" : "value"] = keep[name];
    return make("label", { title: help, className: isSwitch ? "switch" : "" }, ...(isSwitch ? [input, name] : [name, input]));
  }));
}

function parameters() {
  const inputs = [...$("parameters").querySelectorAll("input")], isSwitch = (input) => input.type === "checkbox";
  const given = inputs.filter((input) => (isSwitch(input) ? input.checked !== input.defaultChecked : input.value !== ""));
  return Object.fromEntries(given.map((input) => [input.name, isSwitch(input) ? input.checked : input.value]));
}

async function check() {
  $("check").disabled = true;
  say("verdict", "Trying it on small graphs…");
  try {
    const { job } = await call("check", { algorithm: $("algorithm").value, parameters: parameters() });
    const { state, printed } = await follow(job, () => {});
    say("verdict", printed, state === "done" ? "good" : "bad");
  } finally {
    $("check").disabled = false;
  }
}

// Play

async function run() {
  const settings = { parameters: parameters(), directed: $("directed").checked };
  for (const id of ["algorithm", "graph", "partitioner", "shuffle"]) settings[id] = $(id).value;
  for (const id of ["ranks", "fragments", "replicas"]) settings[id] = Number($(id).value);
  $("run").disabled = true;
  try {
    shown = (await call("run", settings)).job;
  } catch (error) {
    $("run").disabled = false;
    throw error;
  }
  await watch(shown);
}

const watch = (number) => follow(number, (job) => {
  runs.set(number, job);
  showHistory();
  if (number === shown) show(job);
});

function fill(table, [headings, ...rows]) {
  const line = (cells, tag) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  table.replaceChildren(...(headings ? [line(headings, "th"), ...rows.map((row) => line(row, "td"))] : []));
}

function figures({ events, summary }) {
  const stats = summary?.stats, last = events.at(-1) ?? { superstep: 0, bytes: 0 };
  return {
    Supersteps: (stats?.supersteps ?? last.superstep).toLocaleString("en"),
    "Bytes sent": size(stats?.bytes_sent ?? last.bytes),
    "Bytes delivered": stats ? size(stats.bytes_delivered) : "–",
    Evaluation: stats ? `${(1000 * stats.seconds.evaluate).toLocaleString("en", { maximumFractionDigits: 1 })} ms` : "–",
    "Largest rank": stats ? size(stats.peak_rss_mb * 2 ** 20) : "–",
  };
}

function show(job) {
  const { state, summary, events } = job, running = state === "running";
  $("outcome").hidden = state === "failed" && !events.length;
  $("run").disabled = running;
  $("cancel").disabled = !running;
  $("state").textContent = { running: events.length ? "Running…" : "Starting ranks, loading and compiling…", done: "Done", failed: "Failed", cancelled: "Cancelled" }[state];
  say("problem", state === "cancelled" ? "" : job.printed, state === "failed" ? "bad" : "");
  const sizes = summary ? { "Vertices / edges": `${summary.stats.vertices.toLocaleString("en")} / ${summary.stats.edges.toLocaleString("en")}` } : {};
  $("figures").replaceChildren(...Object.entries({ ...figures(job), ...sizes }).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
  drawChart($("chart"), events);
  fill($("result"), summary?.rows ?? []);
  say("value", summary?.value);
  $("notes").replaceChildren(...(summary?.notes ?? []).map((note) => make("li", {}, note)));
  Object.assign($("download"), { hidden: !summary, href: `jobs/${job.number}/result.csv` });
  $("command").textContent = job.command;
  $("picture").hidden = !summary?.drawing;
  if (summary?.drawing) {
    frames = events.filter((event) => event.values);
    paint = drawGraph($("drawing"), summary.drawing, frames);
    Object.assign($("step"), { max: frames.length, value: frames.length, disabled: frames.length < 2 });
    repaint();
  }
}

function repaint() {
  const number = $("step").value - 1, legend = paint(document.querySelector("[name=by]:checked").value, number);
  $("step-name").textContent = frames[number] ? `superstep ${frames[number].superstep}${frames[number].superstep === 1 ? ": PEval" : ""}` : "";
  const swatch = (colour) => make("i", { style: `background: ${colour}` });
  $("legend").replaceChildren(...legend.flatMap(([colour, name]) => [swatch(colour), make("span", {}, name)]), "· a dashed edge is cut; a ring marks a change");
}

async function animate() {
  const playing = frames;
  for (let step = 1; step <= playing.length && playing === frames; step++) {
    $("step").value = step;
    repaint();
    await pause(Math.min(700, 8000 / playing.length));
  }
}

function showHistory() {
  const jobs = [...runs.values()].sort((a, b) => b.number - a.number), keys = ["algorithm", "graph", "partitioner", "ranks", "shuffle"];
  const row = (job) => {
    const open = () => { shown = job.number; show(job); showHistory(); };
    return [...keys.map((key) => job.settings[key]), ...Object.values(figures(job)), job.state, make("button", { onclick: open }, "Show")];
  };
  const headings = [...keys.map((key) => key[0].toUpperCase() + key.slice(1)), ...Object.keys(figures(jobs[0])), "State", ""];
  fill($("runs"), [headings, ...jobs.map(row)]);
  jobs.forEach((job, i) => $("runs").rows[i + 1].classList.toggle("shown", job.number === shown));
  $("history").hidden = false;
}

$("algorithm").onchange = reporting("verdict", describe);
$("reload").onclick = reporting("verdict", async () => { await refresh(); await describe(parameters()); });
$("check").onclick = reporting("verdict", check);
$("settings").onsubmit = reporting("problem", run);
$("cancel").onclick = reporting("problem", () => call(`jobs/${shown}/cancel`, {}));
$("shuffle").onchange = () => ($("replicas").disabled = $("shuffle").value === "plain");
$("upload").onchange = reporting("problem", async () => {
  const form = new FormData();
  form.append("graph", $("upload").files[0]);
  $("upload").value = "";
  const { graph } = await call("uploads", form);
  await refresh();
  $("graph").value = graph;
});
$("step").oninput = repaint;
for (const radio of document.getElementsByName("by")) radio.onchange = repaint;
$("animate").onclick = animate;
$("copy").onclick = async () => {
  await navigator.clipboard.writeText($("command").textContent);
  $("copy").textContent = "Copied";
  await pause(1500);
  $("copy").textContent = "Copy command";
};

reporting("verdict", async () => {
  const earlier = (await refresh()).runs;
  shown = earlier.at(-1) ?? null;
  await Promise.all([describe(), ...earlier.map(watch)]);
})();
