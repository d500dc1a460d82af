// Puts the page together. Python works out every number; these files only show them.

import { canvas } from "./canvas.js";
import { h, iconButton, refill } from "./dom.js";
import { inspector } from "./inspector.js";
import { scenarios } from "./scenarios.js";
import { Session } from "./session.js";
import { findingsBar, messages, search, segments, timeBar, topBar } from "./toolbar.js";
import { whatIf } from "./what_if.js";

const HELP = [
  ["Click a state", "Set it as a finding, or clear it"],
  ["Shift + click", "Allow several states"],
  ["Alt + click", "Intervene"],
  ["Click a name", "Choose the node. Drag to move it"],
  ["Drag, scroll", "Pan and zoom"],
  ["← ↑ → ↓", "Go from node to node. With Shift, pan"],
  ["1 to 9", "Set or clear the chosen node's state"],
  ["Enter, Delete", "Type its value; clear its finding"],
  ["/", "Find a node"],
  ["N", "The chosen node's neighbourhood, or all"],
  ["I", "Switch between observing and intervening"],
  ["+, −, F", "Zoom in, zoom out, fit"],
  ["[, ]", "The step before or after"],
  ["Ctrl + Z, Ctrl + S", "Undo; save"],
];

/** Show the page in `parent`. `call(verb, body, signal)` asks Python, and never throws. */
export function start(parent, call, opening) {
  const session = new Session(call);
  const network = canvas(session, opening.embedded);
  const finder = search(session, "Find a node", (card) => {
    session.reveal(session.variable(card));
    network.focus();
  });
  const help = h(
    "dialog.help",
    { "aria-label": "Mouse and keys", onclick: () => help.close() },
    h(
      "div.heading",
      null,
      h("h2", null, "Mouse and keys"),
      iconButton("close", "Close", () => help.close()),
    ),
    h(
      "dl",
      null,
      HELP.map(([keys, meaning]) => [h("dt", null, keys), h("dd", null, meaning)]),
    ),
  );
  const switchTheme = () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  };
  const tools = [
    iconButton("panel", "Show or hide the panel", () => root.toggleAttribute("data-bare")),
    iconButton("theme", "Light or dark", switchTheme),
    iconButton("help", "Mouse and keys (?)", () => help.showModal()),
  ];
  const tabs = h("div.tabs");
  const panes = { node: inspector(session, network.light), "what-if": whatIf(session) };
  const screens = {
    network: h(
      "div.network",
      null,
      h("div.stage", null, network.element, timeBar(session)),
      h("aside.panel", null, tabs, Object.values(panes)),
    ),
    scenarios: scenarios(session),
  };
  const root = h(
    "div.bayesgraph",
    { "data-theme": opening.theme, "data-busy": "true" },
    topBar(session, finder, tools),
    findingsBar(session),
    h("main", null, h("div.progress"), Object.values(screens), messages(session)),
    help,
  );
  parent.append(root);

  let selected = null;
  session.on("view", () => {
    for (const [name, pane] of Object.entries(panes)) pane.hidden = name !== session.tab;
    for (const [name, screen] of Object.entries(screens)) screen.hidden = name !== session.screen;
    const choices = [
      ["node", session.selected === null ? "Model" : "Node"],
      ["what-if", "What if"],
    ];
    refill(
      tabs,
      segments("Panel", choices, session.tab, (tab) => session.look({ tab })),
    );
    Object.assign(root.dataset, { broad: session.broad, screen: session.screen });
    if (selected !== (selected = session.selected) && selected !== null) root.removeAttribute("data-bare");
  });
  let waiting;
  session.on("status", () => {
    Object.assign(root.dataset, { busy: session.busy, stale: Boolean(session.problem) || session.gone });
    clearTimeout(waiting);
    if (session.busy) waiting = setTimeout(() => (root.dataset.slow = true), 500);
    else delete root.dataset.slow;
  });

  const stepBy = (by) => session.look({ step: Math.max(0, Math.min(session.steps - 1, session.step + by)) });
  const keys = {
    "ctrl z": (event) => (event.shiftKey ? session.redo() : session.undo()),
    "ctrl y": () => session.redo(),
    "ctrl s": ({ target }) => {
      if (target.dataset.typing) target.blur(); // which hands in what is being typed
      setTimeout(() => session.save());
    },
    "/": () => finder.querySelector("input").focus(),
    "?": () => help.showModal(),
    "+": () => network.zoom(1.3),
    "=": () => network.zoom(1.3),
    "-": () => network.zoom(1 / 1.3),
    "[": () => stepBy(-1),
    "]": () => stepBy(1),
    f: network.fit,
    i: () => session.look({ mode: session.mode === "do" ? "given" : "do" }),
    n: () => (
      session.look({ around: session.around === session.selected ? null : session.selected }),
      network.focus()
    ),
    escape: () => session.look(session.selected === null ? { around: null } : { selected: null }),
  };
  (opening.keys ?? root).addEventListener("keydown", (event) => {
    const command = event.ctrlKey || event.metaKey;
    const typing = event.target.matches?.(
      command ? "[data-typing], form input" : "input:not([type=range], [type=checkbox]), select",
    );
    const action = keys[`${command ? "ctrl " : ""}${event.key?.toLowerCase()}`];
    if (
      !action ||
      (typing && action !== keys["ctrl s"]) ||
      help.open ||
      event.defaultPrevented ||
      !session.model
    )
      return;
    event.preventDefault();
    action(event);
  });

  session.follow(opening);
  return session;
}
