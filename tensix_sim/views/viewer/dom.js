// Building elements and wording numbers. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child));
  return node;
}

const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("arrows").namespaceURI, tag), attributes, children);

/** The attributes that make something other than a button answer to a click and to Enter. */
function pressable(action) {
  return { tabindex: 0, onclick: action, onkeydown: (key) => key.key === "Enter" && action() };
}

const linkButton = (text, onclick) => element("button", { class: "link", onclick }, text);

const tableRow = (tag, cells) =>
  element(
    "tr",
    {},
    cells.map((cell) => element(tag, {}, cell)),
  );

const table = (headings, rows) =>
  element(
    "table",
    {},
    element("thead", {}, tableRow("th", headings)),
    element(
      "tbody",
      {},
      rows.map((cells) => tableRow("td", cells)),
    ),
  );

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** A custom property of the style sheet, as a colour that a canvas understands. */
function themeColour(name) {
  const probe = document.body.appendChild(element("i"));
  probe.style.color = `var(--${name})`;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

const NUMBERS = new Intl.NumberFormat("en-US");
const number = (value) => NUMBERS.format(Math.floor(value));
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const AS_THE_TERMINAL = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 0,
  roundingMode: "halfEven",
});
const hundredths = (share) => AS_THE_TERMINAL.format(100 * share);
const percent = (share) => `${hundredths(share)}%`;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
