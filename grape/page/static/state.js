// All that the page knows, and the actions that change it. The view only reads this, and keeps nothing of its own.

const POLL_MS = 200;
const RETRY_MS = 1500;
const FIRST_CHOICES = { algorithm: "dijkstra", graph: "lesmis", partitioner: "range" };

export const state = {
  // What the user has entered. It outlasts a failed load, and a reload of the browser.
  form: {
    ...FIRST_CHOICES, ranks: "4", fragments: "", shuffle: "plain", replicas: "2",
    parameters: {}, // by algorithm
    reading: {}, // by graph
    ...JSON.parse(sessionStorage.getItem("form")),
  },
  catalog: null,
  plugin: null, // the description of form.algorithm, once it has one
  pluginError: "",
  isDescribing: false,
  tab: "",
  uploading: "", // the file's name
  isStarting: false,
  problem: "",
  isOffline: false,
  jobs: new Map(), // by number
  readJob: null, // these three are numbers of jobs
  checkJob: null,
  shownJob: null,
  frame: null, // of the shown job's picture; null for the last
  colourBy: "value",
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
export const runs = () => [...state.jobs.values()].filter((job) => job.kind === "run");
export const isRunning = (job) => job?.state === "running";
export const typedParameters = () => (state.form.parameters[state.form.algorithm] ??= {});
export const typedReading = () => (state.form.reading[state.form.graph] ??= {});
export const isFile = (graph) => Boolean(state.catalog) && !state.catalog.graphs.Datasets.includes(graph);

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

// Keeps state.jobs up to date until the job is over. A poll that gets no answer is tried again.
async function follow(number, kind, settings = {}) {
  const job = { number, kind, settings, state: "running", events: [], printed: "", seconds: 0 };
  state.jobs.set(number, job);
  while (isRunning(job)) {
    try {
      const news = await call(`jobs/${number}?since=${job.events.length}`);
      Object.assign(job, news, { events: job.events.concat(news.events) });
      update({ isOffline: false });
    } catch (error) {
      if (error instanceof Refusal) Object.assign(job, { state: "failed", printed: error.message });
      update({ isOffline: isRunning(job) });
    }
    if (isRunning(job)) await pause(state.isOffline ? RETRY_MS : POLL_MS);
  }
}

// Gives a function that starts a turn, and returns a test of whether that turn is still the latest.
function turns() {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}

const nonEmpty = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));

function parameters() {
  const isKnown = ([name]) => !state.plugin || state.plugin.parameters.some((parameter) => parameter.name === name);
  return nonEmpty(Object.fromEntries(Object.entries(typedParameters()).filter(isKnown)));
}

// Actions

const describeTurn = turns(), readTurn = turns();

export async function start() {
  await loadCatalog();
  for (const number of state.catalog.runs) follow(number, "run");
  update({ shownJob: state.catalog.runs.at(-1) ?? null });
  await Promise.all([describe(), read()]);
}

async function loadCatalog() {
  const catalog = await call("catalog");
  for (const [name, first] of Object.entries(FIRST_CHOICES)) {
    if (Object.values(catalog[`${name}s`]).flat().includes(state.form[name])) continue;
    state.form[name] = first;
    if (name === "algorithm") state.plugin = null;
  }
  update({ catalog });
}

async function describe() {
  const isLatest = describeTurn();
  update({ isDescribing: true, pluginError: "" });
  try {
    const plugin = await call("describe", { algorithm: state.form.algorithm });
    if (isLatest()) update({ plugin, isDescribing: false });
  } catch (error) {
    if (isLatest()) update({ pluginError: explained(error), isDescribing: false });
  }
}

export async function reload() {
  await loadCatalog();
  await Promise.all([describe(), read()]);
}

export async function chooseAlgorithm() {
  const former = state.jobs.get(state.checkJob);
  update({ plugin: null, checkJob: null });
  await Promise.all([describe(), cancel(former)]);
}

export async function read() {
  const isLatest = readTurn(), former = state.jobs.get(state.readJob);
  update({ readJob: null });
  await cancel(former);
  if (!isFile(state.form.graph) || !isLatest()) return;
  const { job } = await call("read", { graph: state.form.graph, reading: nonEmpty(typedReading()) });
  follow(job, "read");
  if (isLatest()) update({ readJob: job });
}

export async function upload(file) {
  const form = new FormData();
  form.append("graph", file);
  update({ uploading: file.name });
  try {
    state.form.graph = (await call("uploads", form)).graph;
    await loadCatalog();
  } finally {
    update({ uploading: "" });
  }
  await read();
}

// The file may have been edited, so the code on show is read again too.
export async function check() {
  const settings = { algorithm: state.form.algorithm, parameters: parameters() };
  const { job } = await call("check", settings);
  follow(job, "check", settings);
  update({ checkJob: job });
  await describe();
}

export async function run() {
  const { algorithm, graph, partitioner, shuffle, ranks, fragments, replicas } = state.form;
  const settings = {
    algorithm, graph, partitioner, shuffle, ranks: Number(ranks), fragments: Number(fragments), replicas: Number(replicas),
    parameters: parameters(), reading: nonEmpty(typedReading()),
  };
  update({ isStarting: true });
  try {
    const { job } = await call("run", settings);
    follow(job, "run", settings);
    show(job);
  } finally {
    update({ isStarting: false });
  }
}

export async function cancel(job) {
  if (isRunning(job)) await call(`jobs/${job.number}/cancel`, {});
}

export const show = (number) => update({ shownJob: number, frame: null });

export const sortBy = (heading) => update({ sort: { heading, descending: state.sort.heading === heading && !state.sort.descending } });

// The pictures of a finished run: its first supersteps, and then its result.
export function framesOf({ events, summary }) {
  const steps = events.filter((event) => event.values).map(({ superstep, values }) => ({ values, name: `superstep ${superstep}${superstep === 1 ? ": PEval" : ""}` }));
  return summary?.drawing?.result ? [...steps, { values: summary.drawing.result, name: "the result" }] : steps;
}

const replayTurn = turns();

export async function replay() {
  const isLatest = replayTurn(), number = state.shownJob, count = framesOf(state.jobs.get(number)).length;
  for (let frame = 0; frame < count && isLatest() && state.shownJob === number; frame++) {
    update({ frame });
    await pause(Math.min(700, 8000 / count));
  }
}
