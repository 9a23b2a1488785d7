// The list of attempts. Only the rows in view exist.

const listRow = 30;
const list = {shown: [], selected: null, pattern: null, found: new Set(), searching: false};

function drawList() {
  const first = Math.floor($("list").scrollTop / listRow), inView = list.shown.slice(first, first + $("list").clientHeight / listRow + 2);
  $("list-height").replaceChildren(...inView.map((a, i) => {
    const row = el("div", a.leftBehind ? "row behind" : "row", el("span", "dot " + tone(a.status)),
      el("span", "id", label(a), a.status !== "completed" && el("span", "quiet", " " + a.status)),
      el("span", "quiet number", duration(a.used.seconds)), el("span", "quiet number", a.used.calls && cost(a.used)));
    Object.assign(row, {role: "option", ariaSelected: a === list.selected, onclick: () => select(a)});
    row.style.top = (first + i) * listRow + "px";
    return row;
  }));
}

function filterList() {
  const order = $("order").value, measure = {cost: a => a.used.dollars, time: a => a.used.seconds}[order];
  const named = a => list.pattern.test([a.id, a.name, a.branch, a.status, a.model, a.why].join("\n"));
  list.shown = report.attempts.filter(a => (order !== "trouble" || a.status !== "completed") && (!list.pattern || list.found.has(a.place) || named(a)));
  if (measure) list.shown.sort((a, b) => measure(b) - measure(a));
  const some = list.shown.length < report.attempts.length ? whole(list.shown.length) + " of " : "";
  $("count").textContent = some + count(report.attempts.length, "attempt") + (list.searching ? ", still searching…" : "");
  $("list-height").style.height = list.shown.length * listRow + "px";
  drawList();
}

// search goes through the chunks one at a time, until a newer search starts.
async function search() {
  const words = $("search").value.trim(), found = new Set();
  const pattern = words ? new RegExp("(" + words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + ")", "i") : null;
  Object.assign(list, {pattern, found, searching: !!pattern});
  filterList();
  for (let n = 0; pattern && $("chunk-" + n); n++) {
    const items = await unpack("chunk-" + n), before = found.size;
    if (list.found !== found) return;
    for (const item of items) if (matches(item)) found.add(item.attempt);
    if (found.size > before) filterList();
  }
  list.searching = false;
  filterList();
  select(list.shown.includes(list.selected) ? list.selected : list.shown[0] ?? list.selected);
}

function select(a) {
  if (!a) return;
  list.selected = a;
  history.replaceState(null, "", "#" + (a.place + 1));
  const box = $("list"), top = list.shown.indexOf(a) * listRow;
  if (top >= 0) box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + listRow - box.clientHeight));
  drawList();
  drawGantt();
  showDetail(a);
}

function reveal(a) {
  select(a);
  $("reader").scrollIntoView({block: "nearest", behavior: "smooth"});
}

function startList() {
  let typing;
  $("search").oninput = () => { clearTimeout(typing); typing = setTimeout(search, 200); };
  $("order").onchange = () => { $("list").scrollTop = 0; filterList(); };
  $("list").onscroll = drawList;
  $("list").onkeydown = e => {
    const move = {ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, Home: -Infinity, End: Infinity}[e.key];
    if (!move) return;
    e.preventDefault();
    select(list.shown[Math.max(0, Math.min(list.shown.length - 1, list.shown.indexOf(list.selected) + move))]);
  };
  new ResizeObserver(drawList).observe($("list"));
  filterList();
  const linked = () => report.attempts[location.hash.slice(1) - 1];
  onhashchange = () => select(linked());
  select(linked() ?? (report.state === "completed" ? report.attempts[0] : report.attempts.at(-1)));
  if (!report.attempts.length) $("detail").append(el("div", "items quiet", "No step has started yet."));
}
