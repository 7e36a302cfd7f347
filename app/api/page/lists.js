// The views of many students or courses: whom to call, a search's matches, and enrolment.
import { api } from "./api.js";
import { bar, course, declared, percent, standing } from "./figures.js";
import { alert, button, element, fill, note, pending, section, select, studentLink, table, tag } from "./view.js";

const PAGE = 25;

export function caseload({ address, go, signal }) {
  const [major, order] = [address.get("major") ?? "", address.get("order") ?? "stop_out"];
  const limit = Number(address.get("limit")) || PAGE;
  const again = (changes) => go({ view: "caseload", major, order, ...changes });
  const list = async () => {
    const [model, found] = await Promise.all([api("model", { signal }), api("outreach", { signal, query: { major, order, limit } })]);
    const majors = [["", "All"], ...(model.data.majors_recorded ? model.majors.map((name) => [name, name]) : [])];
    const orders = [["stop_out", "may not return"], ["setback", "may fail or withdraw now"]];
    const rows = found.students.map((own) => [
      [studentLink(own.student_id), own.registered && tag("registered", "good")],
      declared(own, model.data.majors_recorded ? "Undeclared" : "–"),
      own.about_finished && !own.registered ? "about finished" : bar(own.stop_out_probability),
      bar(own.setback_probability),
      own.reasons.join("; ") || "–",
    ]);
    return [
      element("form", {}, select("Major", majors, major, (major) => again({ major })), select("First those who", orders, order, (order) => again({ order }))),
      note(`${rows.length} of ${found.total} current students. These are chances, to help you choose whom to call; they are not labels.`),
      found.remarks.map(alert),
      table(["Student", "Major", `May not return in ${found.term}`, "May fail or withdraw this term", "From the record"], rows),
      rows.length < found.total && button("Show more", () => again({ limit: limit + 2 * PAGE })),
    ];
  };
  return section("caseload", "Whom to call first", pending("current students", list));
}

export function matches({ address, go, signal }) {
  const search = address.get("search");
  const page = async (after) => {
    const found = await api("students", { signal, query: { search, after, limit: PAGE } });
    if (!after && !found.students.length) return alert(`No student's id contains "${search}".`);
    const only = found.students.length === 1 ? found.students[0] : found.students.find((own) => own.student_id === search);
    if (only && !after) return go({ student: only.student_id }, { replace: true });
    const more = element("div", {}, found.next && [note("There are more."), button("Show more", () => fill(more, pending("more", () => page(found.next))))]);
    return [table(["Student", "Standing", "Major"], found.students.map((own) => [studentLink(own.student_id), standing(own), declared(own, "–")])), more];
  };
  return section("matches", `Students matching "${search}"`, pending("students", () => page("")));
}

export function enrolment({ signal }) {
  const list = async () => {
    const found = await api("enrolment", { signal });
    const byNeed = found.courses.toSorted((a, b) => Math.round(b.overflow_probability ?? 0) - Math.round(a.overflow_probability ?? 0));
    const place = element("div");
    const show = (text, limit = 2 * PAGE) => {
      const chosen = byNeed.filter((own) => `${own.course_id} ${own.title}`.toLowerCase().includes(text.toLowerCase()));
      const rows = chosen.slice(0, limit).map((own) => [
        course(own),
        `${Math.round(own.expected)} (${own.low} to ${own.high})`,
        own.run_probability < 0.9 && own.expected_if_run ? `${percent(own.run_probability)}, with ${Math.round(own.expected_if_run)}` : percent(own.run_probability),
        own.registered,
        own.capacity ?? "–",
        own.overflow_probability > 0.5 ? tag(percent(own.overflow_probability), "bad") : percent(own.overflow_probability),
      ]);
      const more = chosen.length > limit && button(`Show more of the ${chosen.length}`, () => show(text, 3 * limit));
      fill(place, table(["Course", "Expected (80% range)", "Will run", "Registered", "Seats", "May overflow"], rows), more);
    };
    show("");
    return [
      note(`For ${found.term}. Courses likely to overflow come first, then the largest.`),
      found.remarks.map(alert),
      element("label", {}, "Find a course ", element("input", { oninput: (event) => show(event.target.value) })),
      place,
    ];
  };
  return section("enrolment", "Expected enrolment", pending("enrolment", list));
}
