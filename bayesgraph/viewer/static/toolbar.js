// The bars above the network: the model's name and tools, the findings, and anything to be said.

import { button, download, field, h, icon, iconButton, refill } from "./dom.js";
import { findingText, same } from "./session.js";

const MOST_FOUND = 12;

export function segments(label, choices, current, choose) {
  const one = ([value, ...content]) =>
    h(
      "button",
      { type: "button", "data-key": value, "aria-pressed": value === current, onclick: () => choose(value) },
      content,
    );
  return h("div.segments", { role: "group", "aria-label": label }, choices.map(one));
}

/** A box that finds a node by its name, label, description or states. */
export function search(session, placeholder, choose) {
  const list = h("ul.found", { role: "listbox", id: placeholder.replaceAll(" ", "-") });
  let [found, at] = [[], 0];
  const take = (card) => {
    input.value = "";
    update();
    choose(card);
  };
  function update() {
    const text = input.value.trim().toLowerCase();
    const rank = ({ name, label, description, states }) => {
      const names = [name, label].map((own) => own.toLowerCase());
      const about = [description, ...states].join("\n").toLowerCase();
      const tests = [
        names.includes(text),
        names.some((own) => own.startsWith(text)),
        names.some((own) => own.includes(text)),
        about.includes(text),
      ];
      return tests.indexOf(true);
    };
    const ranked = text
      ? session.model.cards.map((card) => [rank(card), card]).filter(([own]) => own >= 0)
      : [];
    found = ranked
      .sort((a, b) => a[0] - b[0])
      .slice(0, MOST_FOUND)
      .map(([, card]) => card);
    at = Math.max(0, Math.min(at, found.length - 1));
    const option = (card, index) =>
      h(
        "li",
        {
          role: "option",
          id: `${list.id}-${index}`,
          "aria-selected": index === at,
          onmousedown: (event) => (event.preventDefault(), take(card)),
        },
        h("b", null, card.name),
        h("span", null, card.label || card.description),
      );
    const more = ranked.length - found.length;
    refill(
      list,
      found.map(option),
      text && (more || !found.length) && h("li.quiet", null, more ? `and ${more} more` : "No node matches"),
    );
    input.setAttribute("aria-expanded", found.length > 0);
    input.setAttribute("aria-activedescendant", `${list.id}-${at}`);
  }
  const input = h("input", {
    placeholder,
    role: "combobox",
    "aria-label": placeholder,
    "aria-controls": list.id,
    "aria-expanded": false,
    oninput: () => ((at = 0), update()),
    onblur: () => ((input.value = ""), update()),
    onkeydown(event) {
      if (event.key === "Enter" && found[at]) take(found[at]);
      else if (event.key === "Escape") input.blur();
      else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
        at += event.key === "ArrowDown" ? 1 : -1;
        update();
      } else return;
      event.preventDefault();
      event.stopPropagation();
    },
  });
  return h("div.search", null, icon("search"), input, list);
}

export function topBar(session, finder, tools) {
  const [name, screens] = [h("div.model"), h("div")];
  const report = async () => {
    session.tell({ notice: { text: "Writing the report…" } });
    const made = await session.act("report", {
      targets: session.selected === null ? [] : [session.variable(session.cards.get(session.selected))],
    });
    if (made) download(made);
  };
  const undo = iconButton("undo", "Undo (Ctrl+Z)", () => session.undo());
  const redo = iconButton("redo", "Redo (Ctrl+Shift+Z)", () => session.redo());
  const save = button("Save", () => session.save(), { class: "primary" });
  const title = "Download a report on these findings and the chosen node";
  const actions = h("div.actions", null, undo, redo, tools, button("Report", report, { title }), save);
  session.on("view case", () => {
    undo.disabled = !session.past.length;
    redo.disabled = !session.future.length;
    save.disabled = !session.changes;
  });
  session.on("view", () => {
    const { model } = session;
    refill(
      name,
      h("h1", null, model.name),
      h("span", null, [model.file, model.size].filter(Boolean).join(" · ")),
    );
    const count = model.scenarios.length > 0 && h("span.count", null, `${model.scenarios.length}`);
    const choices = [
      ["network", "Network"],
      ["scenarios", "Scenarios", count],
    ];
    refill(
      screens,
      segments("Screen", choices, session.screen, (screen) => session.look({ screen })),
    );
    save.textContent = model.file ? "Save" : "Keep";
    save.title = model.file
      ? `Write the changes to ${model.file} (Ctrl+S)`
      : "Make the changes part of this copy of the model";
  });
  return h("header.top", null, name, screens, finder, actions);
}

export function findingsBar(session) {
  const [modes, chips, facts] = [h("div"), h("div.chips"), h("div.totals")];
  const clear = button("Clear all", () => session.change({ findings: [] }), { class: "plain", hidden: true });
  let count = 0;
  const chip = (text, look, open, remove) =>
    h(
      "span.chip",
      { "data-look": look },
      h(
        "button",
        { type: "button", onclick: open, title: text },
        look !== "edit" && icon({ do: "do", clash: "warning" }[look] ?? "given"),
        h("span", null, text),
      ),
      iconButton("close", `Remove ${text}`, remove),
    );
  session.on("view", () => {
    const choices = [
      ["given", icon("given"), h("span", null, "Observe")],
      ["do", icon("do"), h("span", null, "Intervene")],
    ];
    refill(
      modes,
      segments("What a click does", choices, session.mode, (mode) => session.look({ mode })),
    );
  });
  session.on("view case answer", () => {
    const { findings, parameters, edits } = session.case;
    const edited = Object.keys(parameters).length + Object.keys(edits).length;
    const hint =
      session.mode === "do"
        ? "Click a state to force it, whatever its causes"
        : "Click a state to enter a finding";
    refill(
      chips,
      findings.map((own) =>
        chip(
          findingText(own),
          session.problem?.conflict?.includes(own.node) ? "clash" : session.known(own) ? own.kind : "later",
          () => session.reveal(own.node),
          () => session.find(own.node, null),
        ),
      ),
      edited > 0 &&
        chip(
          `What if: ${edited} change${edited > 1 ? "s" : ""}`,
          "edit",
          () => session.look({ tab: "what-if", screen: "network" }),
          () => session.change({ parameters: {}, edits: {} }),
        ),
      !findings.length && !edited && h("span.quiet", null, hint),
    );
    if (findings.length > count) requestAnimationFrame(() => (chips.scrollLeft = chips.scrollWidth));
    count = findings.length;
    clear.hidden = count < 2;
    const fact = ([label, text, change]) =>
      h("span.fact", null, label, h("b", null, text), change && h("span.move", null, change));
    refill(facts, session.answer?.facts.map(fact));
  });
  const against = h("select", { onchange: () => session.look({ against: against.value }) });
  session.on("model", () => {
    const scenarios = session.model.scenarios.map(({ name }) => [`scenario:${name}`, name]);
    const option = ([value, text]) => h("option", { value, selected: value === session.against }, text);
    refill(against, [["model", "no findings"], ["last", "the last step"], ...scenarios].map(option));
  });
  const baseline = h("label.against", null, "Change from", against);
  return h(
    "div.findings",
    null,
    modes,
    h("div.entered", null, chips, clear),
    h("div.facts", null, facts, baseline),
  );
}

export function timeBar(session) {
  const slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Step",
    oninput: () => session.look({ step: slider.valueAsNumber }),
  });
  const [now, count] = [h("b"), h("label")];
  const hindsight = h("input", {
    type: "checkbox",
    onchange: () => session.change({ until: hindsight.checked ? null : session.step }),
  });
  const title = "Without it, what is observed after this step is not yet known";
  const choice = h("label", { title }, hindsight, "hindsight");
  const element = h("div.time", { hidden: true }, now, slider, count, choice);
  session.on("view case", () => {
    element.hidden = !session.model.steps || session.screen !== "network";
    Object.assign(slider, { max: session.steps - 1, value: session.step });
    hindsight.checked = session.case.until === null;
    now.textContent = `Step ${session.step}`;
    const commit = (text) =>
      session.change({ steps: Math.max(1, Math.round(Number(text)) || session.steps) });
    refill(count, field("Number of steps", session.steps, commit, { inputmode: "numeric" }), "steps");
  });
  return element;
}

export function messages(session) {
  const element = h("div.messages", { "aria-live": "polite" });
  const message = (look, title, body, ...actions) =>
    h(
      "div.message",
      { "data-look": look, role: look === "bad" ? "alert" : "status" },
      look === "bad" && icon("warning"),
      h("div", null, title && h("b", null, title), body),
      h("div.actions", null, actions),
    );
  const fault = ({ text, line, source }) => [
    h("p", null, text),
    source && h("pre", null, h("span", null, `${line}`), source),
  ];
  let [slow, timer, fading, drawn] = [];

  function draw() {
    const { problem, notice, faults, gone, model } = session;
    if (same(drawn, (drawn = [problem, notice, faults, gone, slow]))) return;
    const undo = session.past.length > 0 && button("Undo", () => session.undo());
    const remove = (node) => button(`Remove ${node}`, () => session.find(node, null));
    refill(
      element,
      gone &&
        message(
          "bad",
          "The server has stopped",
          h("p", null, "Run bayesgraph view again, and open the address that it prints."),
        ),
      faults.length > 0 &&
        message("bad", `${model.file} has ${faults.length > 1 ? "mistakes" : "a mistake"}`, [
          faults.map(fault),
          h("p.quiet", null, "The page shows the last version that was sound."),
        ]),
      problem?.conflict &&
        message(
          "bad",
          "These findings cannot hold together",
          [
            h("p", null, problem.error),
            h("p.quiet", null, "The bars show the last answer that was possible."),
          ],
          problem.conflict.slice(0, 4).map(remove),
        ),
      problem &&
        !problem.conflict &&
        !gone &&
        message("bad", "There is no answer", h("p", null, problem.error), undo),
      slow &&
        message(
          "plain",
          "Working…",
          h("p", null, "The first large question on a machine also compiles, which takes a while."),
          undo,
        ),
      notice &&
        message(
          notice.bad ? "bad" : "plain",
          "",
          h("p", null, notice.text),
          iconButton("close", "Dismiss", () => session.tell({ notice: null })),
        ),
    );
    clearTimeout(fading);
    if (notice && !notice.bad && !notice.text.endsWith("…"))
      fading = setTimeout(() => session.tell({ notice: null }), 4000);
  }

  session.on("status", () => {
    clearTimeout(timer);
    if (session.busy) timer = setTimeout(() => ((slow = true), draw()), 1500);
    else slow = false;
    draw();
  });
  return element;
}
