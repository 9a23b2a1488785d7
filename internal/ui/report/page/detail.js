// One attempt: its facts, and its text under tabs.

const tabNames = {
  transcript: "Transcript", command: "Output", prompt: "Prompt", changes: "Changes", when: "When", rig: "Rig",
  accept: "Accept", gate: "Gate", until: "Loop test", sentinels: "Sentinels", events: "Events",
};
const pageSize = 300;
let chosenTab; // kept from one attempt to the next

const matches = item => list.pattern && list.pattern.test((item.title ?? "") + "\n" + (item.text ?? ""));

// marked is text with the search's matches picked out.
function marked(text = "") {
  return list.pattern ? text.split(list.pattern).map((part, i) => i % 2 ? el("mark", "", part) : part) : [text];
}

const cutNote = item => item.cut && el("p", "cut", "Cut. " + item.cut + ".");

// folded makes its body only once it is opened.
function folded(title, preview, open, body) {
  const box = el("details", "", el("summary", "", el("b", "", title), el("span", "", preview.slice(0, 200))));
  const fill = () => { if (box.open && box.children.length === 1) box.append(body()); };
  Object.assign(box, {open, ontoggle: fill});
  fill();
  return box;
}

function entry(item) {
  const text = item.text ?? "";
  let content;
  if (item.kind === "call" || item.kind === "result") {
    const title = item.title ?? (item.bad ? "error" : "result");
    content = folded(title, text || "(empty)", !!(matches(item) || item.bad), () => el("pre", "", marked(text)));
  } else {
    const title = item.title ?? (item.kind === "user" && "user");
    content = el("p", "prose " + item.kind, title && el("b", "", title), marked(text));
  }
  return el("div", item.bad ? "entry bad" : "entry", el("span", "quiet", item.time && item.kind !== "result" && clock(item.time)), content, cutNote(item));
}

function fileList(item) {
  const kinds = {added: "good", deleted: "bad", modified: "warn"};
  return el("div", "", el("p", "quiet", item.title), item.text.split("\n").filter(Boolean).map(line => {
    const kind = line.slice(0, line.indexOf(" "));
    return el("div", "file", el("span", kinds[kind], kind), marked(line.slice(kind.length + 1)));
  }), cutNote(item));
}

function patchFiles(item) {
  const files = (item.text ?? "").split(/(?<=^|\n)diff --git /).filter(Boolean), lineTones = {"+": "good", "-": "bad", "@": "accent", "\\": "faint"};
  return [...files.map((file, i) => {
    const [names, ...lines] = file.replace(/\n$/, "").split("\n"), hunk = lines.findIndex(line => line.startsWith("@@"));
    const name = names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1");
    const open = list.pattern ? list.pattern.test(file) : i < 10 && lines.length < 500;
    return folded(name, count(lines.length, "line"), open,
      () => el("pre", "patch", lines.slice(Math.max(hunk, 0)).map(line => el("div", lineTones[line[0]], marked(line || " ")))));
  }), cutNote(item)];
}

function render(item) {
  switch (item.kind) {
    case "cut": return cutNote(item);
    case "log": return [cutNote(item), el("pre", "", marked(item.text ?? "(nothing)"))];
    case "files": return fileList(item);
    case "patch": return patchFiles(item);
    default: return entry(item);
  }
}

// paged adds the first of many things, and a button for the next.
function paged(box, things, make, first = pageSize, before = null) {
  for (const node of things.slice(0, first).flatMap(make)) if (node) (before ?? box).append(node);
  if (things.length <= first) return;
  const more = box.appendChild(el("button", "", `Show more (${whole(things.length - first)} left)`));
  more.onclick = () => { more.remove(); paged(box, things.slice(first), make, pageSize, before); };
}

function facts(a) {
  const used = a.used, tokens = `${compact(inputTokens(used.tokens))} tokens in, ${compact(used.tokens.outputTokens)} out`;
  const line = [
    a.name !== a.id && a.name, a.type !== "codon" && a.type, a.branch, report.runs > 1 && `run ${a.run}`, date(a.start), duration(used.seconds),
    ...used.calls ? [a.model, cost(used), count(used.calls, "call"), tokens] : [],
  ];
  return el("div", "facts",
    el("div", "title", el("h3", "", label(a)), badge(a.status), a.leftBehind && badge("left behind by a later run")),
    el("p", "quiet", line.filter(Boolean).join(" · ")), a.why && el("p", "banner " + tone(a.status), a.why));
}

async function showDetail(a) {
  const all = await itemsOf(a);
  if (a !== list.selected) return;
  const names = Object.keys(tabNames).filter(name => all.some(item => item.tab === name));
  const tabs = el("div", "tabs"), box = el("div", "items");
  const show = name => {
    for (const tab of tabs.children) tab.setAttribute("aria-selected", tab.value === name);
    const items = all.filter(item => item.tab === name);
    box.replaceChildren();
    box.scrollTop = 0;
    paged(box, items, render, items.findIndex(matches) + pageSize);
    const found = box.querySelector("mark");
    if (found) box.scrollTop = found.getBoundingClientRect().top - box.getBoundingClientRect().top - 80;
  };
  tabs.role = "tablist";
  for (const name of names) {
    const found = all.filter(item => item.tab === name && matches(item)).length;
    const tab = tabs.appendChild(el("button", "", tabNames[name], found && [" ", el("mark", "", ` ${found} `)]));
    Object.assign(tab, {role: "tab", value: name, onclick: () => show(chosenTab = name)});
  }
  $("detail").replaceChildren(facts(a), tabs, box);
  if (names.length) show(all.find(matches)?.tab ?? (names.includes(chosenTab) ? chosenTab : names[0]));
  else box.append(el("p", "quiet", "It printed nothing and changed no file."));
}
