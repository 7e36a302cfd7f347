// Elements are built from nodes, never from markup, so the records' text stays text.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null));
  return node;
}

export const note = (text, tag = "p") => element(tag, { className: "note" }, text);
export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
export const button = (text, label, onclick) => element("button", { type: "button", ariaLabel: label, onclick }, text);
export const percent = (p) => (p < 0.005 ? "<1%" : p > 0.995 ? ">99%" : `${Math.round(100 * p)}%`);

export function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

export function course(entry) {
  const remarks = [entry.title, entry.retake ? "retake" : null, ...(entry.obstacles ?? []).map((o) => o.detail)];
  return element("span", {}, entry.course_id, note(remarks.filter(Boolean).join(" · "), "span"));
}

function figure(text, ...marks) {
  const spans = marks.map(([className, from, to]) => {
    const span = element("span", { className });
    span.style.left = `${100 * from}%`;
    if (to !== undefined) span.style.width = `${100 * (to - from)}%`;
    return span;
  });
  return element("span", { className: "figure" }, element("span", { className: "track" }, ...spans), text);
}

export const bar = (p) => figure(percent(p), ["bar", 0, p]);

export function range({ estimate, low, high }, scale) {
  const at = (points) => (points - scale.worst) / (scale.best - scale.worst);
  const text = `${estimate.toFixed(1)} (${low.toFixed(1)}–${high.toFixed(1)})`;
  return figure(text, ["range", ...[at(low), at(high)].sort((a, b) => a - b)], ["point", at(estimate)]);
}
