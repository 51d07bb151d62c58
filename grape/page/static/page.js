// Connects the controls to the actions of state.js, and the state to view.js.
import * as actions from "./state.js";
import { $, render } from "./view.js";

const { state, update } = actions;

// Runs an action, and shows why it failed if it does.
const reporting = (action) => async (event) => {
  update({ problem: "" });
  try {
    await action(event);
  } catch (error) {
    update({ problem: actions.explained(error) });
  }
};

// Copies what is typed or chosen in a control into the values that `target` gives, and then calls `action`.
function bind(id, target, action = () => {}) {
  $(id).oninput = ({ target: control }) => {
    target()[control.name || control.id] = control.value;
    update();
  };
  $(id).onchange = reporting(action);
}

for (const id of ["partitioner", "ranks", "fragments", "shuffle", "replicas"]) bind(id, () => state.form);
bind("algorithm", () => state.form, actions.chooseAlgorithm);
bind("graph", () => state.form, actions.read);
bind("reading", actions.typedReading, actions.read);
bind("parameters", actions.typedParameters);

$("reload").onclick = reporting(actions.reload);
$("check").onclick = reporting(actions.check);
$("cancel-check").onclick = reporting(() => actions.cancel(state.jobs.get(state.checkJob)));
$("cancel").onclick = reporting(() => Promise.all(actions.runs().map(actions.cancel)));
$("settings").onsubmit = (event) => {
  event.preventDefault();
  reporting(actions.run)();
};
$("upload").onchange = reporting(async () => {
  const [file] = $("upload").files;
  $("upload").value = "";
  if (file) await actions.upload(file);
});
$("step").oninput = () => update({ frame: $("step").value - 1 });
for (const radio of document.getElementsByName("by")) radio.onchange = () => update({ colourBy: radio.value });
$("animate").onclick = actions.replay;
$("copy").onclick = async () => {
  await navigator.clipboard.writeText($("command").textContent);
  $("copy").textContent = "Copied";
  await actions.pause(1500);
  $("copy").textContent = "Copy command";
};

actions.onChange(render);
reporting(actions.start)();
