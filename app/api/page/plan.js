// A planned term. It lives in the address, so a reload or a link brings it back.
import { api, ofStudent } from "./api.js";
import { bar, course, gradeRange, ifCompleted, percent } from "./figures.js";
import { alert, button, element, fill, loading, note, section, table, tag } from "./view.js";

const CHOICES = 8;
const plain = (text) => (text ?? "").normalize("NFKD").replace(/[\s\p{M}]/gu, "").toLowerCase();

export class Plan {
  constructor({ address, remember, signal, id, model }) {
    Object.assign(this, { remember, signal, id, model, turn: 0, changes: [] });
    this.course = element("input", { id: "course", autocomplete: "off", placeholder: "Code or title" });
    this.grade = element("input", { id: "grade", size: 8, autocomplete: "off", placeholder: "optional" });
    this.problem = element("div", { id: "plan-problem", role: "alert" });
    this.chips = element("p", { id: "changes" });
    this.result = element("div", { id: "what-if", ariaLive: "polite" });
    for (const field of [this.course, this.grade]) field.setAttribute("aria-describedby", this.problem.id);
    this.form = element("form", {}, element("label", {}, "Course ", this.course), element("label", {}, "Supposed grade ", this.grade), element("button", {}, "Add"));
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.addTyped();
    };
    this.section = section("plan", "Plan a term", this.form, this.problem, this.chips, this.result);
    const grades = address.getAll("grade");
    this.show(address.getAll("course").map((course_id, index) => ({ course_id, grade: grades[index] || null })));
  }

  addFromList(courseId, pressed) {
    pressed.textContent = "Planned";
    this.add(courseId);
    this.section.scrollIntoView({ block: "nearest" });
  }

  add(course_id, grade = null) {
    return this.show([...this.changes.filter((own) => own.course_id !== course_id), { course_id, grade }]);
  }

  async addTyped() {
    if (this.isAdding || !this.course.value.trim()) return;
    this.isAdding = true;
    const [typed, grade] = [this.course.value.trim(), this.grade.value.trim() || null];
    const choose = async (id) => (await this.add(id, grade)) && this.form.reset();
    try {
      const found = await api("courses", { signal: this.signal, query: { search: typed, limit: 200 } });
      const named = (field) => found.courses.filter((own) => plain(own[field]) === plain(typed));
      const best = [named("course_id"), named("title"), found.courses].find((matches) => matches.length) ?? [];
      if (best.length === 1) return await choose(best[0].course_id);
      const choices = best.slice(0, CHOICES).map((own) => button(`${own.course_id} ${own.title ?? ""}`, () => choose(own.course_id)));
      const more = best.length > CHOICES ? " There are more; type more of it." : "";
      if (best.length) fill(this.problem, note(`Which one?${more}`), choices);
      else this.refuse(this.course, `No course has "${typed}" in its code or title.`);
    } catch (error) {
      if (error.name !== "AbortError") fill(this.problem, alert(error.message));
    } finally {
      this.isAdding = false;
    }
  }

  refuse(field, message) {
    fill(this.problem, alert(message));
    field.ariaInvalid = "true";
    field.focus();
    this.problem.scrollIntoView({ block: "center" });
  }

  // Shows the changes at once, and their forecast when it comes. Changes that are refused are taken back.
  async show(changes) {
    const [turn, before] = [++this.turn, this.changes];
    this.list(changes);
    fill(this.problem);
    this.course.ariaInvalid = this.grade.ariaInvalid = null;
    fill(this.result, changes.length > 0 && loading("the plan"));
    if (!changes.length) return true;
    try {
      const found = await api(ofStudent(this.id, "what-if"), { signal: this.signal, body: { courses: changes, limit: 3 } });
      if (turn === this.turn) fill(this.result, (this.shown = this.forecast(found)));
      return true;
    } catch (error) {
      if (turn !== this.turn || error.name === "AbortError") return false;
      this.list(before);
      fill(this.result, before.length > 0 && this.shown);
      const wrongGrade = error.fields?.find(({ field }) => field.endsWith(".grade"));
      if (wrongGrade) this.refuse(this.grade, wrongGrade.message.replace(/^./, (first) => first.toUpperCase()) + ".");
      else fill(this.problem, alert(error.message));
      return false;
    }
  }

  list(changes) {
    this.changes = changes;
    this.remember({ course: changes.map((own) => own.course_id), grade: changes.map((own) => own.grade ?? "") });
    const remove = (id) => {
      this.show(this.changes.filter((own) => own.course_id !== id));
      this.course.focus();
    };
    fill(this.chips, changes.map(({ course_id: id, grade }) => button(`${id}${grade ? `: ${grade}` : ""} ×`, () => remove(id), `Remove ${id}`)));
  }

  forecast({ plan, conflicts, before, after, unknown_courses: unknown }) {
    const was = (major) => before.majors.find((own) => own.major === major)?.probability;
    const shifts = after.majors?.filter((own) => Math.abs(own.probability - (was(own.major) ?? 0)) >= 0.05) ?? [];
    return [
      plan ? this.term(plan, unknown) : note("These grades are for terms that are over, so there is no term to plan."),
      conflicts.map((own) => alert(`${own.course_id} in ${own.term}: ${own.obstacles.map(({ detail }) => detail).join(" ")}`)),
      shifts.length > 0 && table(["Likely final major", "Before", "After"], shifts.map((own) => [own.major, bar(was(own.major)), bar(own.probability)])),
    ];
  }

  term(plan, unknown) {
    const of = (list, id) => list?.find((own) => own.course_id === id);
    const ids = new Set([...[...(plan.grades ?? []), ...(plan.ranking ?? [])].map((own) => own.course_id), ...plan.left_out]);
    const rows = [...ids].map((id) => {
      const [grade, pass] = [of(plan.grades, id), of(plan.ranking, id)];
      const supposed = this.changes.find((own) => own.course_id === id)?.grade;
      const reason = supposed ? `supposed ${supposed}` : unknown.includes(id) ? "No forecast: nobody had taken it when the model was trained" : "No forecast: nobody has a grade in it yet";
      const name = grade || pass ? course(grade ?? pass) : [element("b", {}, id), tag(reason, "warn")];
      return [name, gradeRange(grade, this.model), pass?.supposed ? (pass.pass_probability ? "passes" : "fails") : percent(pass?.pass_probability)];
    });
    const { gpa, fail_probability: risk } = plan;
    const summary = [
      plan.term && `${plan.term}: `,
      gpa && `expected ${this.model.scale.letters ? "GPA" : "average"} ${gpa.estimate.toFixed(2)} (${gpa.low.toFixed(1)} to ${gpa.high.toFixed(1)}). `,
      risk != null && (risk === 1 ? "At least one course is failed." : `Chance of failing at least one course: ${percent(risk)}.`),
    ];
    return [element("p", {}, element("b", {}, summary)), plan.obstacles.map((own) => alert(own.detail)), table(["Course", "Grade (80% range)", "Passes"], rows), ifCompleted()];
  }
}
