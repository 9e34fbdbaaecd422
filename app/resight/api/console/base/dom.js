// Building elements. A string is only ever a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";
let ids = 0;

/** `h("a.button.small", {href, onclick}, "text", child)`. The attributes may be left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.assign(node.style, value); // the policy bars the attribute
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

const present = (value) => value !== null && value !== undefined && value !== false;

/** Replace a node's children. Lists are flattened, and null and false are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(present));
  return node;
}

export const newId = () => `n${++ids}`;

/** A user's text, isolated so that its direction marks cannot reorder the words around it. */
export const named = (text) => h("bdi", text);

export function button(label, onclick, kind = "", attributes = {}) {
  return h(`button${kind}`, { type: "button", onclick, ...attributes }, label);
}

/** A control with its label and, under it, a hint. */
export function field(label, control, hint) {
  control.id ||= newId();
  const note = hint ? h("small", { id: newId() }, hint) : null;
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { for: control.id }, label), control, note);
}

export const choice = (control, ...label) => h("label.choice", control, h("span", label));

export function textInput(attributes = {}) {
  const plain = { type: "text", maxlength: 200, autocomplete: "off", spellcheck: "false" };
  return h("input", { ...plain, ...attributes });
}

export const timeInput = () => h("input", { type: "datetime-local", step: 1 });

/** A `timeInput`'s value, which is in the browser's zone, as RFC 3339. */
export const timeOf = (input) => (input.value ? new Date(input.value).toISOString() : null);

/** `options` are [value, label] pairs. */
export function select(options, chosen, attributes = {}) {
  const one = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, options.map(one));
}

export function heading(title, summary, ...actions) {
  const text = h("div", h("h1", { tabindex: -1 }, title), summary ? h("p.quiet", summary) : null);
  return h("header.heading", text, h("div.actions", actions));
}

/** [term, value] pairs. Those with no value are left out. */
export function facts(pairs) {
  const one = ([term, value]) => h("div", h("dt", term), h("dd", value));
  return h("dl.facts", pairs.filter(([, value]) => present(value)).map(one));
}
