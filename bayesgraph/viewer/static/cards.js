// What a node shows: a bar for each state, a density, or either over time.
// Each function builds its elements once, and returns them with a `paint` that only restyles them.

import { field, h, icon, percent, refill, svg } from "./dom.js";

/** Set a text only if it differs, which spares the browser a layout. */
function say(element, text = "") {
  if (element.textContent !== text) element.textContent = text;
}

const allows = (finding, state) => Boolean(finding) && [finding.value].flat().includes(state);

function bar() {
  const [fill, moved, was] = [h("i.fill"), h("i.moved"), h("i.was")];
  return {
    element: h("span.track", null, moved, fill, was),
    paint({ p = 0, before = null }) {
      fill.style.width = percent(p);
      moved.style.width = was.style.left = percent(before ?? 0);
      was.hidden = before === null;
    },
  };
}

/** A column for each step. Clicking one sets the state at that step. */
function timeline(session, card, at) {
  const element = h("span.timeline");
  return {
    element,
    paint() {
      const columns = Array.from({ length: session.steps }, (_, step) => {
        const row = session.belief(card, step)?.rows?.[at] ?? {};
        const finding = session.finding(session.variable(card, step));
        const marks = {
          "data-now": step === session.step,
          "data-finding": allows(finding, card.states[at]) && finding.kind,
        };
        return h(
          "span",
          { "data-step": step, title: `Step ${step}: ${row.text ?? ""}`, ...marks },
          h("i.fill", { style: { height: percent(row.p ?? 0) } }),
          row.before != null && h("i.was", { style: { bottom: percent(row.before) } }),
        );
      });
      element.replaceChildren(...columns);
    },
  };
}

export function stateRows(session, card, tabindex) {
  const rows = card.states.map((state, at) => {
    const [worth, change, value] = [h("span.worth"), h("span.move"), h("span.value")];
    const chart = card.timed ? timeline(session, card, at) : bar();
    const onclick = (event) => {
      const step = event.target.closest("[data-step]")?.dataset.step;
      if (step) session.look({ step: Number(step) });
      session.toggle(card, state, event);
    };
    const name = h("span.name", { title: state }, state);
    const attributes = { type: "button", tabindex, "data-state": state, onclick };
    const element = h("button.state", attributes, name, change, worth, value, chart.element);
    return { state, element, worth, change, value, chart };
  });
  return {
    element: h(
      "div.states",
      { "data-timed": card.timed },
      rows.map((row) => row.element),
    ),
    paint() {
      const [belief, finding] = [session.belief(card), session.finding(session.variable(card))];
      rows.forEach(({ state, element, worth, change, value, chart }, at) => {
        const row = belief?.rows?.[at] ?? {};
        element.setAttribute("aria-pressed", allows(finding, state));
        element.dataset.p = row.p ?? "";
        say(value, row.text);
        say(change, row.worth ? "" : row.move);
        say(worth, row.worth && `${row.best ? "★ " : ""}${row.worth}`);
        worth.title = row.worth ? "The expected utility, if this option is taken whatever is seen" : "";
        chart.paint(row);
      });
      if (!card.columns || card.binned || finding) return;
      const likeliest = rows.map((row, at) => [belief?.rows?.[at].p ?? 0, row]).sort((a, b) => b[0] - a[0]);
      likeliest.forEach(([, row], place) => (row.element.style.order = place)); // of many, these come first
    },
  };
}

/** More states than a card has lines for: a column each, and the likeliest in words. */
function stateColumns(session, card) {
  const columns = card.states.map((state) =>
    h(
      "button",
      {
        type: "button",
        tabindex: -1,
        "data-state": state,
        onclick: (event) => session.toggle(card, state, event),
      },
      h("i.fill"),
      h("i.was"),
    ),
  );
  const caption = h("div.caption");
  return {
    element: h("div", null, h("div.columns", null, columns), caption),
    paint() {
      const rows = session.belief(card)?.rows ?? [];
      const top = rows.reduce((most, row) => Math.max(most, row.p ?? 0, row.before ?? 0), 0) || 1;
      columns.forEach((column, at) => {
        const { p = 0, before = null, text = "" } = rows[at] ?? {};
        Object.assign(column, { title: `${card.states[at]}: ${text}` }).dataset.p = p;
        column.setAttribute("aria-pressed", allows(session.finding(session.variable(card)), card.states[at]));
        column.firstChild.style.height = percent(p / top);
        Object.assign(column.lastChild, { hidden: before === null }).style.bottom = percent(before / top);
      });
      const best = session.belief(card)?.likeliest;
      const words = rows[best] && [
        h("span.name", null, card.states[best]),
        h("span.move", null, rows[best].move),
        h("span.value", null, rows[best].text),
      ];
      refill(caption, words);
    },
  };
}

function density({ heights: [after, before] = [], labels = [], whole, range }) {
  if (!after) return h("div.density");
  const y = (height) => (39 - 37 * height).toFixed(2);
  const outline = (heights) =>
    whole || heights.filter(Boolean).length === 1
      ? `M0 39${heights.map((own, at) => `H${at + 0.12}V${y(own)}H${at + 0.88}V39`).join("")}`
      : `M0 39V${y(heights[0])}${heights.map((own, at) => `L${at + 0.5} ${y(own)}`).join("")}H${heights.length}V39`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${after.length} 40`, preserveAspectRatio: "none", role: "img", "aria-label": range },
    svg("path", { class: "after", d: outline(after) }),
    before && svg("path", { class: "before", d: outline(before) }),
  );
  return h(
    "div.density",
    null,
    picture,
    h(
      "div.axis",
      null,
      labels.map((text) => h("span", null, text)),
    ),
  );
}

/** The mean at each step, in a band of one standard deviation. */
function band(session, card) {
  const beliefs = Array.from({ length: session.steps }, (_, step) => session.belief(card, step));
  if (!beliefs.every((own) => own?.band)) return h("div.density");
  const ends = beliefs.flatMap((own) => own.band);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const y = (value) => 37 - (34 * (value - low)) / (high - low || 1);
  const line = (pick) => beliefs.map((own, step) => `${step + 0.5} ${y(pick(own))}`);
  const seen = (finding) => finding && session.known(finding);
  const rim = [...line((own) => own.band[0]), ...line((own) => own.band[1]).reverse()];
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${beliefs.length} 40`, preserveAspectRatio: "none" },
    svg("path", { class: "spread", d: `M${rim.join("L")}Z` }),
    svg("path", { class: "mean", d: `M${line((own) => own.mean).join("L")}` }),
    beliefs.map((own, step) => [
      seen(session.finding(session.variable(card, step))) &&
        svg("path", { class: "dot", d: `M${step + 0.5} ${y(own.mean)}h0` }),
      svg(
        "rect",
        {
          x: step,
          width: 1,
          height: 40,
          "data-now": step === session.step,
          onclick: () => session.look({ step }),
        },
        svg("title", null, `Step ${step}: ${own.text}`),
      ),
    ]),
  );
  const axis = h("div.axis", null, h("span", null, "step 0"), h("span", null, `${beliefs.length - 1}`));
  return h("div.density", null, picture, axis);
}

/** The box in which a measurement's value or range is typed. */
export function entry(session, card, tabindex) {
  const node = session.variable(card);
  const value = session.finding(node)?.value;
  const placeholder = card.states.length
    ? "A number"
    : session.mode === "do"
      ? "Set to a number"
      : "A number, >5 or 2..8";
  return field(
    `Value of ${node}`,
    typeof value === "object" ? "" : value,
    (text) => session.find(node, text || null),
    {
      class: "entry",
      placeholder,
      tabindex,
    },
  );
}

export function measurement(session, card, tabindex) {
  const element = h("div.measurement");
  return {
    element,
    paint() {
      const belief = session.belief(card) ?? {};
      element.dataset.mean = belief.mean ?? "";
      const valued = card.role === "utility";
      const caption = h(
        "div.caption",
        { title: valued ? "The expected utility" : "The mean and the standard deviation" },
        h(
          "span",
          null,
          valued && belief.text && !belief.move && h("span.quiet", null, "expected "),
          h("span.value", null, belief.text),
        ),
        h("span.move", null, belief.move),
      );
      const chart = !valued && (card.timed ? band(session, card) : density(belief));
      if (belief.pile && !card.timed) chart.append?.(h("span.pile", null, belief.pile));
      refill(element, chart, caption, !valued && entry(session, card, tabindex));
    },
  };
}

const BADGES = { given: "seen", do: "do", likelihood: "soft", jeffrey: "soft" };

/** A node on the canvas. Its body is made when it is first seen close up. */
export function nodeCard(session, card) {
  const [badge, note] = [h("span.badge"), h("div.note")];
  const title = h(
    "span.title",
    { title: [card.name, card.description].filter(Boolean).join(": ") },
    card.label || card.name,
  );
  const shape = ["decision", "utility"].includes(card.role) && icon(card.role);
  const rule = card.rule && h("span.quiet.rule", null, card.rule);
  const attributes = { role: "group", tabindex: -1, "aria-label": card.name, "data-node": card.name };
  const marks = { "data-role": card.role, "data-hidden": card.hidden };
  const element = h("div.card", { ...attributes, ...marks }, h("header", null, shape, title, rule, badge), note);
  const make = !card.states.length ? measurement : card.columns ? stateColumns : stateRows;
  let body;
  let marked;
  return {
    element,
    mark() {
      const node = session.variable(card);
      const kind = session.finding(node)?.kind ?? "";
      const clash = Boolean(
        session.problem?.conflict?.some((name) => session.home(name).selected === card.name),
      );
      const heat = Math.ceil(4 * Math.sqrt(session.belief(card)?.moved ?? 0) - 0.3);
      const marks = { finding: kind, clash, heat, selected: session.selected === card.name };
      if (marked === (marked = Object.values(marks).join())) return;
      Object.assign(element.dataset, marks);
      const words = card.role === "decision" && kind ? "chosen" : BADGES[kind];
      refill(
        badge,
        clash ? [icon("warning"), "clash"] : kind && [icon(kind === "do" ? "do" : "given"), words],
      );
    },
    paint() {
      if (!body) element.append(h("div.body", null, (body = make(session, card, -1)).element));
      say(note, session.belief(card)?.note);
      body.paint();
    },
  };
}
