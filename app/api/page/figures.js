// Chances, grades and courses, in advisers' words.
import { element, note, tag } from "./view.js";

const FEW_STUDENTS = 10;

export const ifCompleted = () => note("Grades and pass chances suppose that the student does not withdraw.");

export const percent = (chance) =>
  chance == null ? "–" : chance < 0.005 ? "<1%" : chance > 0.995 ? ">99%" : `${Math.round(100 * chance)}%`;

function figure(text, ...marks) {
  const spans = marks.map(([className, from, to]) => {
    const span = element("span", { className });
    span.style.left = `${100 * from}%`;
    if (to !== undefined) span.style.width = `${100 * (to - from)}%`;
    return span;
  });
  return element("span", { className: "figure" }, element("span", { className: "track" }, spans), text);
}

export const bar = (chance) => (chance == null ? "–" : figure(percent(chance), ["bar", 0, chance]));

// The nearest letter, where the scale is letters. Of two with the same points, the shorter: A, not A+.
export function grade(points, model) {
  const distance = ([letter, own]) => Math.abs(own - points) + letter.length / 1000;
  return Object.entries(model.letters).sort((a, b) => distance(a) - distance(b))[0]?.[0] ?? points.toFixed(1);
}

export function gradeText({ estimate, low, high }, model) {
  if (estimate == null) return "–";
  const [from, to] = [grade(low, model), grade(high, model)];
  return grade(estimate, model) + (from === to ? "" : ` (${from} to ${to})`);
}

export function gradeRange(forecast, model) {
  if (!forecast) return "–";
  const at = (points) => (points - model.scale.worst) / (model.scale.best - model.scale.worst);
  const ends = [at(forecast.low), at(forecast.high)].sort((a, b) => a - b);
  return figure(gradeText(forecast, model), ["range", ...ends], ["point", at(forecast.estimate)]);
}

export function scaleText(model) {
  const { worst, best, pass_mark: mark, letters } = model.scale;
  return letters ? `Letters; ${grade(mark, model)} or better passes.` : `Grades run from ${worst} to ${best}; ${mark} passes.`;
}

export function course(entry, support = entry.support) {
  return element(
    "span",
    {},
    element("b", {}, entry.course_id),
    " ",
    entry.title && note(entry.title, "span"),
    entry.registered === true && tag("registered", "good"),
    entry.retake && tag("taken before"),
    entry.supposed && tag("supposed"),
    support != null && support < FEW_STUDENTS && !entry.supposed && tag(`only ${support} on record`, "warn"),
    entry.obstacles?.map((obstacle) => tag(obstacle.detail, "bad")),
    entry.conditions && tag(`Check: ${entry.conditions}`, "warn"),
  );
}

// These are what moved the model, which need not be a pattern that the records show.
export function because(entry) {
  const raising = entry?.because?.filter((reason) => reason.direction === "up") ?? [];
  return raising.length > 0 && note(`Forecast raised by ${raising.map((reason) => reason.course_id).join(", ")}`, "div");
}

const STANDINGS = { new: "New student", enrolled: "Enrolled", away: "Not enrolled", graduated: "Graduated" };

export function standing(student) {
  const last = student.standing !== "enrolled" && student.last_term ? `, last here in ${student.last_term}` : "";
  return tag(STANDINGS[student.standing] + last, student.standing === "away" ? "warn" : "");
}

export const declared = (student, otherwise) => student.declared_majors.join(" and ") || otherwise;
