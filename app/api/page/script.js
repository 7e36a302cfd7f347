import { bar, button, course, element, note, percent, range, row, table } from "./view.js";

const $ = (id) => document.getElementById(id);
const state = { student: null, scale: null, changes: [] };

async function api(path, body) {
  const headers = { Authorization: `Bearer ${$("key").value.trim()}`, "Content-Type": "application/json" };
  const reply = await fetch(`v1/${path}`, { headers, method: body ? "POST" : "GET", body: JSON.stringify(body) });
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.detail), { status: reply.status });
  return answer;
}

// Actions run one after another, so a slow reply never lands on another student's page.
let queue = Promise.resolve();
function act(action) {
  queue = queue
    .then(() => ($("message").textContent = ""))
    .then(action)
    .catch((error) => ($("message").textContent = error.message));
}

const ofStudent = (tail) => `students/${encodeURIComponent(state.student)}/${tail}`;
const search = async (kind, text) => (await api(`${kind}?limit=20&search=${encodeURIComponent(text)}`))[kind];

async function find() {
  const text = $("student").value.trim();
  document.querySelector("main").hidden = true;
  const ids = (await search("students", text)).map((found) => found.student_id);
  const only = ids.length === 1 ? ids[0] : text;
  try {
    if (only) return await show(only);
  } catch (error) {
    if (error.status !== 404 || !ids.length) throw error;
  }
  $("matches").replaceChildren(...ids.map((id) => element("li", {}, button(id, id, () => act(() => show(id))))));
  $("matches").querySelector("button")?.focus();
}

async function show(student) {
  Object.assign(state, { student, changes: [] });
  const { courses } = await api(ofStudent("transcript"));
  for (const id of ["matches", "majors", "courses", "about", "changes", "what-if"]) $(id).replaceChildren();
  $("name").textContent = `Transcript of ${student}`;
  $("transcript").replaceChildren(
    ...courses.map((own, i) => row(own.term === courses[i - 1]?.term ? "" : own.term, course(own), own.grade ?? "–")),
  );
  document.querySelector("main").hidden = false;
  $("name").focus();
  const [model, outlook] = await Promise.all([api("model"), api(ofStudent("outlook?limit=8"))]);
  state.scale = model.scale;
  $("about").textContent = [
    outlook.basis === "population" ? "Nothing here informs the model, so these are population figures." : "",
    outlook.unknown_courses.length ? `Not known to the model: ${outlook.unknown_courses.join(", ")}.` : "",
    `Model ${outlook.model_version}.`,
  ].join(" ");
  const majors = outlook.majors?.slice(0, 4).map((own) => row(own.major, bar(own.probability)));
  const kind = outlook.majors_recorded ? "Major" : "Main department (no majors are recorded)";
  $("majors").append(majors ? table([kind, "Chance"], majors) : note(outlook.unavailable.majors));
  $("courses-heading").textContent = outlook.term ? `Likely courses, ${outlook.term}` : "Courses of similar students";
  $("courses").append(courseTable(outlook, true));
}

function courseTable({ courses, grades, ranking }, plannable) {
  const of = (list, id) => list?.find((own) => own.course_id === id);
  const rows = (courses ?? ranking ?? grades ?? []).map((own) => {
    const [id, grade, pass] = [own.course_id, of(grades, own.course_id), of(ranking, own.course_id)];
    return row(
      course(own),
      ...(courses ? [bar(own.probability)] : []),
      grade ? range(grade, state.scale) : "–",
      pass ? percent(pass.pass_probability) : "–",
      plannable ? button("Plan", `Plan ${id}`, () => act(() => change({ course_id: id }))) : "",
    );
  });
  return table(["Course", ...(courses ? ["Takes it"] : []), "Grade (80% range)", "Passes", ""], rows);
}

const without = (id) => state.changes.filter((own) => own.course_id !== id);
const change = (added) => whatIf([...without(added.course_id), added]);

async function whatIf(changes) {
  const found = changes.length ? await api(ofStudent("what-if"), { courses: changes, limit: 100 }) : null;
  state.changes = changes;
  const remove = (id) => act(() => whatIf(without(id)).then(() => $("course").focus()));
  const chips = changes.map(({ course_id: id, grade }) =>
    button(`${id}${grade ? `: ${grade}` : ""} ×`, `Remove ${id}`, () => remove(id)),
  );
  $("changes").replaceChildren(...chips.map((chip) => element("li", {}, chip)));
  $("what-if").replaceChildren(...(found ? whatIfParts(found) : []).filter(Boolean));
}

function whatIfParts({ plan, before, after, unknown_courses: unknown }) {
  const was = (major) => before.majors.find((own) => own.major === major)?.probability ?? 0;
  const shifts = after.majors?.slice(0, 3).map((own) => row(own.major, bar(was(own.major)), bar(own.probability)));
  const gpa = plan?.gpa && `Expected GPA ${plan.gpa.estimate.toFixed(2)} (${plan.gpa.low.toFixed(1)}–${plan.gpa.high.toFixed(1)}).`;
  const risk = plan?.fail_probability != null && `Chance of failing at least one course: ${percent(plan.fail_probability)}.`;
  const top = (list) => list?.slice(0, 5);
  return [
    unknown.length && note(`Not known to the model: ${unknown.join(", ")}.`),
    (gpa || risk) && element("p", {}, element("b", {}, [gpa, risk].filter(Boolean).join(" "))),
    courseTable(plan ?? { ...after, courses: top(after.courses), ranking: after.courses ? after.ranking : top(after.ranking) }, false),
    shifts && table(["Likely major", "Before", "After"], shifts),
  ];
}

function suggest(input, kind, field) {
  input.oninput = async () => {
    const found = await search(kind, input.value).catch(() => []);
    input.list.replaceChildren(...found.map((own) => element("option", { value: own[field] }, own.title)));
  };
}

function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    act(action);
  };
}

suggest($("student"), "students", "student_id");
suggest($("course"), "courses", "course_id");
onSubmit($("find"), find);
onSubmit($("add"), async () => {
  await change({ course_id: $("course").value.trim(), grade: $("grade").value.trim() || null });
  $("add").reset();
});

// The demo's link carries a key in the fragment, which browsers do not send; it leaves the address bar at once.
const link = new URLSearchParams(location.hash.slice(1));
if (link.has("key")) {
  history.replaceState(null, "", location.pathname);
  $("key").value = link.get("key");
  $("student").value = link.get("student") ?? "";
  act(find);
}
