// Elements are built from nodes, never from markup, so the records' text stays text.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
export const fill = (node, ...children) => node.replaceChildren(...present(children));
export const note = (text, tag = "p") => element(tag, { className: "note" }, text);
export const alert = (text) => element("p", { className: "alert" }, text);
export const tag = (text, kind = "") => element("span", { className: `tag ${kind}` }, text);
export const loading = (what) => element("p", { className: "loading", role: "status" }, `Loading ${what}…`);
export const button = (text, onclick, label = text) =>
  element("button", { type: "button", ariaLabel: label, onclick }, text);
export const studentLink = (id) => element("a", { href: `#${new URLSearchParams({ student: id })}` }, id);
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function section(id, heading, ...children) {
  return element("section", { id }, element("h2", {}, heading), children);
}

export function select(label, options, chosen, onchange) {
  const choices = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  return element("label", {}, `${label} `, element("select", { onchange: (event) => onchange(event.target.value) }, choices));
}

// Each cell carries its column's heading, which a phone shows beside it.
export function table(headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", {}, heading)));
  const body = rows.map((cells) =>
    element("tr", {}, cells.map((content, column) => {
      const cell = element("td", {}, content);
      cell.dataset.label = headings[column];
      return cell;
    })),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

// A place that shows it is loading, and then what `build` makes or why it could not.
export function pending(what, build) {
  const place = element("div", {}, loading(what));
  build().then(
    (content) => fill(place, content),
    (error) => error.name === "AbortError" || fill(place, (error.status === 409 ? note : alert)(error.message)),
  );
  return place;
}
