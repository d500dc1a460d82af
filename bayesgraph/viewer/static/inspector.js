// The panel for the chosen node: its belief, why it moved, and its definition. With none, the model.

import { entry, measurement, stateRows } from "./cards.js";
import { definition } from "./what_if.js";
import { button, field, h, iconButton, percent, refill } from "./dom.js";
import { own, same } from "./session.js";

const REASONS = {
  impact: "Which findings mattered",
  paths: "How they reach it",
  cuts: "Minimal cut sets",
  events: "Which events matter",
  next: "What to find out next",
  sensitivity: "Which numbers matter",
};
const HINTS = [
  "Click a state to observe it, and again to take it back.",
  "Click a node's name to see its definition, and why it moved.",
  "Drag to pan, and scroll to zoom. Press ? for the keys.",
];
const REST = 120; // milliseconds of quiet before the slower questions are asked
const MANY = 60; // nodes, of which the best linked are listed
const closed = new Set();

export function section(title, body, opened = () => {}) {
  const ontoggle = () => {
    if (element.open && closed.delete(title)) opened();
    if (!element.open) closed.add(title);
  };
  const element = h(
    "details.section",
    { open: !closed.has(title), ontoggle },
    h("summary", null, title),
    body,
  );
  return element;
}

/** A line with a bar. `spans` are its parts, each [from, to, look] in shares of the width. */
function ranked(session, { label, node, text, detail, spans = [], zero, arrows }, light) {
  const lighting = arrows && {
    onpointerenter: () => light(arrows),
    onfocus: () => light(arrows),
    onpointerleave: () => light([]),
    onblur: () => light([]),
  };
  const onclick = () =>
    arrows ? light(arrows) : node ? session.reveal(node) : session.look({ tab: "what-if" });
  const span = ([from, to, look]) =>
    h("i", {
      class: look,
      style: { left: percent(Math.min(from, to)), width: percent(Math.abs(to - from)) },
    });
  return h(
    "button.ranked",
    { type: "button", "data-key": label, onclick, ...lighting },
    h("span.name", null, label),
    h("span.value", null, text),
    spans.length > 0 &&
      h("span.track", null, spans.map(span), zero != null && h("i.was", { style: { left: percent(zero) } })),
    detail && h("span.detail", null, detail),
  );
}

/** A part of the panel that Python fills. It fades while it is out of date. */
function asked(session, title, verb, question, draw) {
  const ask = session.lane(verb);
  const body = h("div.reply", { "data-part": title }, h("p.quiet", null, "Working…"));
  let [timer, last, coming] = [];
  function rest() {
    clearTimeout(timer);
    ask.giveUp();
    coming = null;
  }
  async function update(extra) {
    const wanted = question();
    if (!extra && same(wanted, last)) return body.setAttribute("aria-busy", false);
    if (!extra && !session.busy && same(wanted, coming)) return;
    body.setAttribute("aria-busy", true);
    last = null;
    rest();
    if (session.busy || !element.open || session.tab !== "node") return;
    coming = wanted;
    timer = setTimeout(
      async () => {
        const reply = await ask({ ...wanted, ...extra });
        if (!reply || reply.overtaken || !same(wanted, question())) return;
        [last, coming] = [wanted, null];
        refill(body, reply.error ? h("p.quiet", null, reply.error) : draw(reply, update));
        body.setAttribute("aria-busy", false);
      },
      verb === "why" ? REST : 0,
    );
  }
  const element = section(title, body, update);
  return { element, paint: () => update(), rest };
}

function softFinding(session, card) {
  const element = h("div.soft");
  return {
    element: h(
      "details.aside",
      null,
      h("summary", null, "An uncertain finding"),
      h("p.quiet", null, "How likely is what you saw, under each state?"),
      element,
    ),
    paint() {
      const node = session.variable(card);
      const finding = session.finding(node);
      const weight = (state) =>
        (finding?.kind === "likelihood" && own(finding.value, state)) ||
        (finding?.kind === "likelihood" ? "0" : "1");
      const commit = (state) => (text) =>
        session.find(
          node,
          Object.fromEntries(card.states.map((other) => [other, other === state ? text : weight(other)])),
          "likelihood",
        );
      refill(
        element,
        card.states.map((state) =>
          h(
            "label",
            null,
            h("span", null, state),
            field(`Likelihood of ${state}`, weight(state), commit(state)),
          ),
        ),
      );
    },
  };
}

function live(tag, draw) {
  const element = h(tag);
  return { element, paint: () => refill(element, draw()) };
}

function nodeParts(session, card, light) {
  const { states, role } = card;
  const links = (title, names) =>
    names.length > 0 &&
    h(
      "p.links",
      null,
      h("span.quiet", null, title),
      names
        .slice(0, 30)
        .map((name) =>
          button(name, () => session.reveal(session.variable(session.cards.get(name))), { class: "link" }),
        ),
      names.length > 30 && `and ${names.length - 30} more`,
    );
  const heading = live("div.heading", () => [
    h(
      "div",
      null,
      h("h2", null, card.label || card.name),
      h(
        "span.quiet",
        null,
        [card.label && card.name, card.kind, card.timed && `step ${session.step}`]
          .filter(Boolean)
          .join(" · "),
      ),
    ),
    iconButton(
      "around",
      "Show its neighbourhood (N)",
      () => session.look({ around: session.around === card.name ? null : card.name }),
      { "aria-pressed": session.around === card.name },
    ),
    iconButton("close", "Close (Esc)", () => session.look({ selected: null })),
  ]);
  const children = session.model.cards
    .filter((other) => other.parents.includes(card.name))
    .map((other) => other.name);
  const about = live("div.about", () => [
    card.description && h("p", null, card.description),
    links("Parents", card.parents),
    links("Children", children),
  ]);
  const more = live("div.more-facts", () => {
    const { range, note, error } = session.belief(card) ?? {};
    return [
      card.binned && entry(session, card),
      [range, note, error].map((text) => text && h("p.quiet", null, text)),
    ];
  });

  let followed = null;
  const state = () => followed ?? card.event ?? states[session.belief(card)?.notable ?? 0];
  const follow = live("div.follow", () => {
    const onchange = (event) => ((followed = states[event.target.selectedIndex]), session.look({}));
    const options = states.map((own) => h("option", { selected: own === state() }, own));
    return [
      h("h3", null, "Why"),
      role === "chance" &&
        states.length > 0 &&
        h("select", { "aria-label": "The state to explain", "data-key": "follow", onchange }, options),
    ];
  });
  const answered = () => ({ ...(session.answer?.case ?? session.case), places: {} });
  const reasons = Object.entries(REASONS)
    .filter(([part]) => role !== "decision" || ["next", "sensitivity"].includes(part))
    .filter(([part]) => card.event !== null || !["cuts", "events"].includes(part))
    .map(([part, title]) =>
      asked(
        session,
        title,
        "why",
        () => ({ case: answered(), node: session.variable(card), state: state(), part }),
        ({ note, rows, more }, update) => [
          note && h("p.quiet", null, note),
          rows.map((row) => ranked(session, row, light)),
          more && button("Work it out in full", () => update({ thorough: true })),
        ],
      ),
    );
  const defined = asked(
    session,
    role === "decision" ? "Best policy" : "Definition",
    "definition",
    () => ({
      case: { ...answered(), ...(role !== "decision" && { findings: [] }) },
      node: card.name,
      step: session.step,
    }),
    (reply, update) => definition(session, reply, update),
  );
  const belief = (states.length ? stateRows : measurement)(session, card, 0);
  const soft = role === "chance" && states.length > 0 && states.length <= 30 && softFinding(session, card);
  return [heading, about, belief, more, soft, defined, follow, ...reasons].filter(Boolean);
}

/** The nodes with the most links, as a way into a large network. */
function hubs(session) {
  const links = new Map();
  for (const { tail, head } of session.model.layout.arrows) {
    for (const end of [tail, head]) links.set(end, (links.get(end) ?? 0) + 1);
  }
  const best = [...links].sort((a, b) => b[1] - a[1]).slice(0, 10);
  return section("Where to start", [
    h("p.quiet", null, "Press / to find any node, and then N to see only its neighbourhood."),
    best.map(([node, count]) => ranked(session, { label: node, node, text: `${count} links` })),
  ]);
}

function modelParts(session) {
  const { name, description, scenarios, cards } = session.model;
  const scenario = ({ name, description: detail, case: asked, fault }) =>
    h(
      "button.ranked",
      { type: "button", disabled: !asked, onclick: () => session.change(asked) },
      h("span.name", null, name),
      h("span.detail", null, fault ?? detail),
    );
  const movers = h("div");
  const moved = section("What moved most", movers);
  const hints = HINTS.map((text) => h("li", null, text));
  const help = h(
    "div",
    null,
    section("How to use it", h("ul.hints", null, hints)),
    cards.length >= MANY && hubs(session),
  );
  const about = h("div.about", null, h("h2", null, name), description && h("p", null, description));
  const named = scenarios.length > 0 && section("Scenarios", scenarios.map(scenario));
  function paint() {
    const rows = (session.answer?.movers ?? []).map((row) => ranked(session, row));
    refill(movers, rows);
    moved.hidden = !rows.length;
    help.hidden = !moved.hidden;
  }
  return [{ element: h("div", null, about, named, moved, help), paint }];
}

export function inspector(session, light) {
  const element = h("div.inspector");
  let [card, parts] = [undefined, []];
  session.on("model", () => (card = undefined));
  session.on("status", () => session.busy && parts.forEach((part) => part.rest?.())); // a click comes first
  session.on("view case answer", () => {
    const chosen = session.cards.get(session.selected) ?? null;
    if (chosen !== card) {
      for (const part of parts) part.rest?.();
      parts = chosen ? nodeParts(session, chosen, light) : modelParts(session);
      refill(
        element,
        parts.map((part) => part.element),
      );
      if (card !== undefined) element.scrollTop = 0;
      card = chosen;
    }
    for (const part of parts) part.paint();
  });
  return element;
}
