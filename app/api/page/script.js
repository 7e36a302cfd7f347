// The address says what is shown, so reload, back and links all work. Its fragment is never sent to a server.
import { storedKey, storeKey } from "./api.js";
import { caseload, enrolment, matches } from "./lists.js";
import { student } from "./student.js";
import { fill } from "./view.js";

const byId = (id) => document.getElementById(id);
const readAddress = () => new URLSearchParams(location.hash.slice(1));
let requests = new AbortController();

function go(parameters, { replace = false } = {}) {
  const fragment = `#${new URLSearchParams(parameters)}`;
  history[replace || fragment === location.hash ? "replaceState" : "pushState"](null, "", fragment);
  show();
}

// Keeps part of the current view in the address, without a new step in the history.
function remember(lists) {
  const address = readAddress();
  for (const [name, values] of Object.entries(lists)) {
    address.delete(name);
    for (const value of values) address.append(name, value);
  }
  history.replaceState(null, "", `#${address}`);
}

// Each view is built anew, and the last one's requests are dropped, so no reply lands under another student's id.
function show() {
  const address = readAddress();
  if (address.has("key")) {
    storeKey(address.get("key"));
    remember({ key: [] });
  }
  byId("key").value = storedKey();
  byId("student").value = address.get("search") ?? "";
  requests.abort();
  requests = new AbortController();
  const { signal } = requests;
  const view = address.has("student") ? student : address.has("search") ? matches : address.get("view") === "enrolment" ? enrolment : caseload;
  document.title = address.has("student") ? `${address.get("student")} · Coursecast` : "Coursecast";
  byId("message").textContent = storedKey() ? "" : "Paste your key into the Key box, and choose Show. Your administrator can make you one.";
  const context = { address, signal, go, remember: (lists) => signal.aborted || remember(lists) };
  fill(document.querySelector("main"), storedKey() && view(context));
}

byId("find").onsubmit = (event) => {
  event.preventDefault();
  storeKey(byId("key").value);
  const search = byId("student").value.trim();
  if (search) go({ search });
  else show();
};
addEventListener("hashchange", show);
show();
