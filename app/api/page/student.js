// One student: their record, progress, forecasts, a plan and paths.
import { api, ofStudent } from "./api.js";
import { bar, because, course, declared, gradeRange, ifCompleted, percent, scaleText, standing } from "./figures.js";
import { paths } from "./paths.js";
import { Plan } from "./plan.js";
import { alert, button, element, fill, note, pending, section, table, tag } from "./view.js";

const MARKS = {
  failed: ["failed", "bad"],
  withdrawn: ["withdrew", "warn"],
  in_progress: ["no result yet"],
  audit: ["audit"],
  transfer: ["transfer"],
};

export function student(context) {
  const id = context.address.get("student");
  const ask = (tail, query) => api(ofStudent(id, tail), { signal: context.signal, query });
  const heading = element("h2", { id: "name", tabIndex: -1 }, `Student ${id}`);
  const about = element("p", { id: "about" });
  const content = async () => {
    const transcript = await ask("transcript");
    // Without a model there is still the transcript to show.
    const model = await api("model", { signal: context.signal }).catch((error) => (error.status === 503 ? error : Promise.reject(error)));
    if (model instanceof Error) return [alert(model.message), record(transcript)];
    const outlook = await ask("outlook", { limit: 8, explain: true });
    fill(about, standing(outlook), " ", model.data.majors_recorded && `Major: ${declared(outlook, "Undeclared")}`);
    const plan = new Plan({ ...context, id, model });
    return [
      remarks(outlook),
      element(
        "div",
        { className: "columns" },
        element("div", {}, section("progress", "Progress", pending("progress", async () => progress(await ask("progress")))), majors(outlook), record(transcript, model)),
        element("div", {}, courses(outlook, model, plan), plan.section, paths({ ...context, ask, model, outlook })),
      ),
      note(`Forecasts say what similar students did; they are not recommendations. Model ${outlook.model_version}.`),
    ];
  };
  queueMicrotask(() => heading.focus());
  const top = element("div", { className: "top" }, heading, about, button("Print", () => print()));
  return element("div", { className: "student" }, top, pending(`student ${id}`, content));
}

function remarks(outlook) {
  return [
    outlook.remarks.map(alert),
    outlook.basis === "population" && alert("This record says nothing to the model yet, so these are figures for students in general."),
    outlook.unknown_courses.length > 0 && note(`Too new to count in the forecasts: ${outlook.unknown_courses.join(", ")}.`),
  ];
}

function record({ courses }, model) {
  const terms = Map.groupBy(courses, (own) => own.term ?? "");
  const row = (own) => {
    const isRegistration = own.status === "in_progress" && own.term && own.term === model?.coming_term;
    const mark = isRegistration ? ["registered", "good"] : MARKS[own.status];
    return [course(own), [own.status !== "withdrawn" && own.grade, mark && tag(...mark)]];
  };
  const tables = [...terms].reverse().map(([term, own]) => [term && element("h3", {}, term), table(["Course", "Grade"], own.map(row))]);
  return section("transcript", "Transcript", model && note(scaleText(model)), tables);
}

function progress(found) {
  if (found.standing === "graduated" || found.return_probability == null) return note(found.unavailable.return_probability);
  // Later years are left out once they add next to nothing.
  const years = found.graduation?.filter((own, index, all) => index === 0 || own.probability - all[index - 1].probability > 0.02) ?? [];
  const rows = [
    [`Enrols in ${found.term}`, found.registered ? tag("registered", "good") : bar(found.return_probability)],
    found.setback_probability != null && ["Fails or withdraws from a course this term", bar(found.setback_probability)],
    ...years.map((own) => [`Graduates by ${own.by_term}`, bar(own.probability)]),
    found.leave_probability != null && ["Leaves without a degree", bar(found.leave_probability)],
  ];
  return [
    table(["What", "Chance"], rows.filter(Boolean)),
    found.about_finished && alert("They have about as many credits as students who finished, so not enrolling may mean that they are done."),
    found.unavailable.graduation && note(`No forecast of graduation. ${found.unavailable.graduation}`),
    found.remarks.map(alert),
  ];
}

function majors(outlook) {
  const rows = outlook.majors?.slice(0, 3).map((own) => [[own.major, because(own)], bar(own.probability)]);
  const kind = outlook.majors_recorded ? "Major" : "Main department (no majors are recorded)";
  return section("majors", "Likely final major", rows ? table([kind, "Chance"], rows) : note(outlook.unavailable.majors));
}

function courses(outlook, model, plan) {
  const of = (list, id) => list?.find((own) => own.course_id === id);
  const rows = (outlook.courses ?? outlook.ranking ?? outlook.grades ?? []).map((own) => {
    const [id, grade] = [own.course_id, of(outlook.grades, own.course_id)];
    return [
      [course(own, grade?.support), !own.registered && because(own)],
      ...(outlook.courses ? [own.registered ? "registered" : bar(own.probability)] : []),
      gradeRange(grade, model),
      percent(of(outlook.ranking, id)?.pass_probability),
      button("Plan", (event) => plan.addFromList(id, event.target), `Plan ${id}`),
    ];
  });
  const headings = ["Course", ...(outlook.courses ? ["Takes it"] : []), "Grade (80% range)", "Passes", ""];
  return section("courses", outlook.term ? `Likely courses, ${outlook.term}` : "Courses of similar students", table(headings, rows), ifCompleted());
}
