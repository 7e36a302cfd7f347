// Two majors' paths, side by side.
import { course, gradeText, percent } from "./figures.js";
import { alert, count, element, fill, note, pending, section, select } from "./view.js";

export function paths({ address, remember, ask, model, outlook }) {
  const known = model.path_majors;
  const likely = [...outlook.declared_majors, ...(outlook.majors ?? []).map((own) => own.major), ...known];
  const [first, second] = new Set(likely.filter((major) => known.includes(major)));
  const side = (name, label, usual) => {
    const place = element("div");
    const show = (major) => fill(place, pending("the path", async () => path(await ask("path", { major }), model, outlook.remarks)));
    const chosen = known.includes(address.get(name)) ? address.get(name) : usual;
    const choose = (major) => {
      remember({ [name]: [major] });
      show(major);
    };
    show(chosen);
    return element("div", { className: "path" }, chosen && select(label, known.map((major) => [major, major]), chosen, choose), place);
  };
  const sides = element("div", { className: "sides" }, side("major", "Major", first), second && side("other", "Compare with", second));
  return section("paths", "Path to a degree", note("What recent graduates did, not a degree audit. Check the major's own rules."), sides);
}

function path(found, model, alreadySaid) {
  const entry = (own) =>
    element(
      "li",
      {},
      course(own),
      note([own.share ? `${percent(own.share)} took it` : "needed or registered", own.estimate != null && gradeText(own, model), own.pass_probability != null && `passes ${percent(own.pass_probability)}`].filter(Boolean).join(" · "), "div"),
    );
  const terms = found.terms.map((term) => [
    element("h3", {}, term.term),
    element("ul", {}, term.courses.map(entry), term.elective_credits > 0 && element("li", {}, `Electives: about ${Math.round(term.elective_credits)} ${found.unit}`)),
  ]);
  return [
    element("p", {}, element("b", {}, `${count(found.terms_left, "term")} left.`), ` ${Math.round(found.credits_carried)} of ${Math.round(found.credits_held)} ${found.unit} carry over.`),
    note(`From ${found.graduates} graduates, who finished with about ${Math.round(found.credits_at_graduation)} ${found.unit}.`),
    found.remarks.filter((remark) => !alreadySaid.includes(remark)).map(alert),
    found.unplaced.length > 0 && alert(`No term was found for ${found.unplaced.map((own) => own.course_id).join(", ")}: check prerequisites and when they run.`),
    terms,
  ];
}
