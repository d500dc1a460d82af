// A case as the end of an address: #given:xray=yes&do:smoke=no&set:rate=0.01&node=lung
// A finding that is more than one text is JSON, after a star.

export function toAddress({ case: asked, model, selected, around, step }) {
  const { findings, parameters, edits, steps, until, version } = asked;
  const pairs = findings.map(({ kind, node, value }) =>
    typeof value === "string" ? [`${kind}:${node}`, value] : [`${kind}*:${node}`, JSON.stringify(value)],
  );
  pairs.push(...Object.entries(parameters).map(([name, value]) => [`set:${name}`, value]));
  if (Object.keys(edits).length) pairs.push(["edits", JSON.stringify(edits)], ["of", version]);
  if (steps && steps !== model.steps) pairs.push(["steps", steps]);
  if (steps && step !== steps - 1) pairs.push(["step", step]);
  if (until !== null) pairs.push(["hindsight", "no"]);
  if (selected !== null) pairs.push(["node", selected]);
  if (around !== null) pairs.push(["around", around]);
  return pairs.length ? `#${String(new URLSearchParams(pairs)).replaceAll("%3A", ":")}` : "";
}

export function fromAddress(hash) {
  const pairs = new URLSearchParams(hash.slice(1));
  const findings = [];
  const parameters = [];
  for (const [key, text] of pairs) {
    const [, kind, star, node] = key.match(/^(given|do|likelihood|jeffrey|set)(\*?):(.*)$/s) ?? [];
    if (kind === "set") parameters.push([node, text]);
    else if (kind) findings.push({ kind, node, value: star ? (parsed(text) ?? text) : text });
  }
  const own = {
    findings,
    parameters: Object.fromEntries(parameters),
    edits: parsed(pairs.get("edits")) ?? {},
    steps: Number(pairs.get("steps")) || null,
    until: pairs.get("hindsight") === "no" ? 0 : null, // it follows the step
    version: pairs.get("of"),
  };
  const step = /^\d+$/.test(pairs.get("step")) ? Number(pairs.get("step")) : undefined;
  return { case: own, step, selected: pairs.get("node"), around: pairs.get("around") };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
