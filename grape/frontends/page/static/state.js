// All that the page knows, and the actions that change it. The view only reads this, and keeps nothing of its own.
//
// All work is a job of the server, of one of four kinds. A job records its settings and the files that it read, and
// `differences` tells whether it still speaks of what the form shows.

const BUSY_POLL_MS = 200, IDLE_POLL_MS = 1000;
const SETTINGS = {
  describe: ["algorithm"],
  read: ["graph", "reading"],
  check: ["algorithm", "parameters"],
  run: ["algorithm", "parameters", "graph", "reading", "partitioner", "running", "more"],
};
const TAB = (sessionStorage.tab ??= crypto.randomUUID());

export const state = {
  // What the user has entered. It outlasts a failed load, and a reload of the browser.
  form: {
    algorithm: "dijkstra", graph: "lesmis", partitioner: "auto", running: { ranks: "4" }, more: {},
    parameters: {}, // by algorithm
    reading: {}, // by graph
    ...JSON.parse(sessionStorage.getItem("form")),
  },
  catalog: null,
  jobs: new Map(), // by number
  starting: new Set(), // the kinds of job that are being asked for
  tab: "", // of the code
  uploading: "", // the file's name
  problem: "",
  isOffline: false,
  shownJob: null, // its number; null for this tab's latest run
  view: 0, // of the shown job's picture; -1 is by fragment
  frame: null, // null for the result
  sort: { heading: "Run", descending: true },
};

let render = () => {};
export const onChange = (listener) => (render = listener);

export function update(changes = {}) {
  Object.assign(state, changes);
  sessionStorage.setItem("form", JSON.stringify(state.form));
  render();
}

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));
export const isRunning = (job) => job?.state === "running";
export const isBusy = (kind) => state.starting.has(kind) || isRunning(latest(kind));
export const isFile = (graph) => Boolean(state.catalog) && !state.catalog.graphs.Datasets.includes(graph);
const jobs = (kind) => [...state.jobs.values()].filter((job) => job.kind === kind).sort((a, b) => a.number - b.number);
export const runs = () => jobs("run");
export const shownRun = () => state.jobs.get(state.shownJob) ?? latest("run");

// This tab's last job of a kind. One that is about another algorithm or graph than the chosen one has nothing to say.
export function latest(kind) {
  const job = jobs(kind).findLast(({ tab }) => tab === TAB), [subject] = SETTINGS[kind];
  return kind === "run" || job?.settings[subject] === state.form[subject] ? job : undefined;
}

// The form

const described = () => jobs("describe").findLast(({ settings, summary }) => summary && settings.algorithm === state.form.algorithm)?.summary;
export const choicesOf = (field) => (field.is_file ? Object.values(state.catalog.graphs).flat().filter(isFile) : field.choices);
export const fields = (section) => (section === "parameters" ? described()?.parameters : state.catalog?.fields[section]) ?? [];

export function typed(section) {
  const owner = { parameters: state.form.algorithm, reading: state.form.graph }[section];
  return owner ? (state.form[section][owner] ??= {}) : state.form[section];
}

// What the controls of a section show: of what was typed, only what they still have a place for.
export function entered(section) {
  const entries = Object.entries(typed(section)).filter(([, value]) => value !== "");
  if (section === "parameters" && !described()) return Object.fromEntries(entries);
  const fits = (field, value) => !(field.is_file || field.choices.length) || choicesOf(field).includes(value);
  return Object.fromEntries(entries.filter(([name, value]) => fields(section).some((field) => field.name === name && fits(field, value))));
}

const settingsFor = (kind) => Object.fromEntries(SETTINGS[kind].map((name) => [name, typeof state.form[name] === "string" ? state.form[name] : entered(name)]));

// The names of the settings and files that have changed since the job began.
export function differences({ kind, settings, edited }) {
  const changed = Object.entries(settingsFor(kind)).flatMap(([name, now]) => {
    if (typeof now === "string") return now === settings[name] ? [] : name;
    return Object.keys({ ...now, ...settings[name] }).filter((key) => now[key] !== settings[name][key]);
  });
  return [...changed.map((name) => name.replaceAll("_", " ")), ...edited];
}

// The server

class Refusal extends Error {}

async function call(path, body) {
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && { method: "POST", ...(body instanceof FormData ? { body } : json) });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply.error);
  return reply;
}

export const explained = (error) => (error instanceof Refusal ? error.message : "The server does not answer. Is `grape ui` still running?");

async function fetchJobs() {
  for (const overview of await call(`jobs?tab=${TAB}`)) {
    const known = state.jobs.get(overview.number), events = known?.events ?? [];
    const news = !known || isRunning(known) ? await call(`jobs/${overview.number}?since=${events.length}`) : { ...overview, events: [] };
    state.jobs.set(overview.number, { ...known, ...news, events: events.concat(news.events) });
  }
}

// One at a time, so that no event is added twice.
let polls = Promise.resolve();
const poll = () => (polls = polls.then(fetchJobs).then(() => false, () => true).then((isOffline) => update({ isOffline })));

async function keepPolling() {
  while (true) {
    await pause(["describe", "read", "check"].some(isBusy) || runs().some(isRunning) ? BUSY_POLL_MS : IDLE_POLL_MS);
    await poll();
  }
}

// Jobs of one kind are asked for in turn, so that the latest has the latest settings.
const requests = {};
function start(kind, prepare = async () => true) {
  const mine = requests[kind] = Promise.allSettled([requests[kind]]).then(async () => {
    try {
      if (await prepare()) await call(`${kind}?tab=${TAB}`, settingsFor(kind));
      await poll();
    } finally {
      if (requests[kind] === mine) state.starting.delete(kind);
      update();
    }
  });
  state.starting.add(kind);
  update();
  return mine;
}

const isCurrent = (job) => job && job.state !== "cancelled" && !differences(job).length;

// Actions

export async function open() {
  update({ catalog: await call("catalog") });
  await poll();
  keepPolling();
  await Promise.all([describe(), read()]);
}

export async function reload() {
  update({ catalog: await call("catalog") });
  await Promise.all([start("describe"), read()]);
}

const describe = () => start("describe", () => !isCurrent(latest("describe")));
export const read = () => start("read", () => isFile(state.form.graph) && !isCurrent(latest("read")));

export async function chooseAlgorithm() {
  const former = jobs("check").findLast(({ tab }) => tab === TAB);
  await Promise.all([describe(), cancel(former)]);
}

// The file may have been edited, and may have other parameters. Gives whether to go on.
async function withCurrentDescription() {
  await poll();
  await describe();
  while (isBusy("describe")) await pause(BUSY_POLL_MS / 4);
  return latest("describe")?.state !== "cancelled";
}

export const check = () => start("check", withCurrentDescription);

export async function run() {
  await Promise.all([start("run", withCurrentDescription), read()]);
  show(null);
}

export async function upload(file) {
  const form = new FormData();
  form.append("graph", file);
  update({ uploading: file.name });
  try {
    const { graph } = await call("uploads", form);
    state.catalog = await call("catalog");
    state.form.graph = graph;
    await poll();
  } finally {
    update({ uploading: "" });
  }
  await read();
}

export async function cancel(job) {
  if (isRunning(job)) await call(`jobs/${job.number}/cancel`, {}).then(poll);
}

export const show = (number) => update({ shownJob: number, view: 0, frame: null });

export const sortBy = (heading) => update({ sort: { heading, descending: state.sort.heading === heading && !state.sort.descending } });

// The stops of a finished run's slider: its first supersteps, its result, and then its first paths or matches.
export function framesOf({ events, summary: { drawing } }) {
  const last = events.findLastIndex((event) => event.view);
  const steps = events.slice(0, last + 1).map(({ superstep, view }) => ({ view, name: `superstep ${superstep}${superstep === 1 ? ": PEval" : ""}` }));
  const view = drawing.views[Math.max(state.view, 0)];
  const frames = [...steps, { view, name: "the result" }, ...drawing.items.map((item) => ({ view: view?.edges ? null : view, item, name: item.name }))];
  return { frames, result: steps.length + (drawing.items.length === 1) };
}

let replays = 0;

export async function replay() {
  const mine = ++replays, job = shownRun(), { frames, result } = framesOf(job), count = result ? result + 1 : frames.length;
  for (let frame = 0; frame < count && mine === replays && shownRun().number === job.number; frame++) {
    update({ frame });
    await pause(Math.min(700, Math.max(100, 8000 / count)));
  }
}
