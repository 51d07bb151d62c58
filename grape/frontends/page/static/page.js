// Connects the controls to the actions of state.js, and the state to the views.
import { $ } from "./dom.js";
import { renderForm } from "./form.js";
import { renderHistory } from "./history.js";
import { renderOutcome } from "./outcome.js";
import * as actions from "./state.js";

const { state, update, latest, cancel } = actions;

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
function bind(id, target, action) {
  $(id).oninput = ({ target: control }) => {
    target()[control.name || control.id] = control.value;
    update();
  };
  $(id).onchange = action && reporting(action);
}

bind("algorithm", () => state.form, actions.chooseAlgorithm);
bind("graph", () => state.form, actions.read);
bind("partitioner", () => state.form);
bind("reading", () => actions.typed("reading"), actions.read);
for (const section of ["parameters", "running", "more"]) bind(section, () => actions.typed(section));

$("reload").onclick = reporting(actions.reload);
$("check").onclick = reporting(actions.check);
$("cancel-check").onclick = reporting(() => Promise.all([latest("check"), latest("describe")].map(cancel)));
$("cancel").onclick = reporting(() => Promise.all([latest("run"), latest("describe")].map(cancel)));
$("runs").onclick = ({ target: { value, dataset: { action } } }) => {
  if (action === "cancel") reporting(() => cancel(state.jobs.get(Number(value))))();
  else if (action) (action === "show" ? actions.show(Number(value)) : actions.sortBy(value));
};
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
$("view").oninput = () => update({ view: Number($("view").value), frame: null });
$("animate").onclick = actions.replay;
$("copy").onclick = async () => {
  await navigator.clipboard.writeText($("command").textContent);
  $("copy").textContent = "Copied";
  await actions.pause(1500);
  $("copy").textContent = "Copy command";
};

actions.onChange(() => {
  renderForm();
  renderOutcome();
  renderHistory();
});
reporting(actions.open)();
