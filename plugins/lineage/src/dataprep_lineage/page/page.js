// The graph and its controls.
const control = (id) => document.getElementById(id);
const data = JSON.parse(control("data").textContent);
const datasets = new Map(data.nodes.map((node, number) => [node.id, Object.assign(node, { key: `n${number}` })]));
data.edges.forEach((edge, number) => (edge.key = `e${number}`));
const DOMAINS = new Map([["General", "#4c78a8"], ["Math", "#e08a1e"], ["Code", "#3f9b6d"], ["Science", "#9a62b3"], ["Other", "#a5adba"]]);
const LEAKS = new Map([["leaked", "#c62828"], ["at_risk", "#f0a020"], ["clean", "#2e8b57"], ["unscanned", "#a5adba"]]);
const MOST_DRAWN = 5000;
let chosen = null;

const cy = cytoscape({
  container: control("graph"), maxZoom: 1.6, minZoom: 0.03, textureOnViewport: true, boxSelectionEnabled: false,
  style: [
    { selector: "node", style: {
      label: "data(label)", width: "data(size)", height: "data(size)", "background-color": "data(colour)", "font-size": "data(font)",
      "text-halign": "right", "text-valign": "center", "text-margin-x": 4, "text-wrap": "ellipsis", "text-max-width": "data(room)",
      "text-background-color": "#fff", "text-background-opacity": 0.85, "min-zoomed-font-size": 6, color: "#1c2430" } },
    { selector: "edge", style: {
      width: 1.3, "curve-style": "straight", "line-color": "#b9c2cf", "target-arrow-color": "#b9c2cf", "target-arrow-shape": "triangle" } },
    { selector: "edge[?near]", style: { width: 2.5, "line-color": "#556070", "target-arrow-color": "#556070", "z-index": 1 } },
    { selector: "edge[?doubtful]", style: { "line-style": "dashed" } },
    { selector: "edge[?leak]", style: { width: 3, "line-color": "#c62828", "target-arrow-color": "#c62828", "z-index": 2 } },
    { selector: "edge:selected", style: { width: 4, "line-color": "#1a56b0", "target-arrow-color": "#1a56b0", "z-index": 3 } },
    { selector: "node[?chosen]", style: { "border-width": 3, "border-color": "#1c2430", "font-weight": "bold" } },
  ],
});

function relatives(id, from, to) {
  const next = new Map(), found = new Set([id]);
  for (const edge of data.edges.filter((edge) => edge.status === "accepted")) {
    if (!next.has(edge[from])) next.set(edge[from], []);
    next.get(edge[from]).push(edge[to]);
  }
  for (const member of found) for (const other of next.get(member) ?? []) found.add(other);
  return [...found, ...data.edges.filter((edge) => edge[from] === id).map((edge) => edge[to])];
}

function draw() {
  const direction = control("direction").value, leaks = Object.values(data.contamination)[control("colour").selectedIndex - 1];
  const wanted = new Set(chosen === null ? datasets.keys() : [
    ...(direction === "down" ? [] : relatives(chosen, "target", "source")),
    ...(direction === "up" ? [] : relatives(chosen, "source", "target")),
    ...(leaks?.[chosen].path ?? []),
  ]);
  const nodes = [...wanted].map((id) => datasets.get(id))
    .sort((a, b) => (b.id === chosen) - (a.id === chosen) || b.out_degree - a.out_degree).slice(0, MOST_DRAWN);
  const drawn = new Set(nodes.map((node) => node.id));
  const edges = data.edges.filter((edge) => drawn.has(edge.source) && drawn.has(edge.target)).slice(0, MOST_DRAWN);
  const paths = leaks ? nodes.map((node) => leaks[node.id].path) : [];
  const steps = new Set(paths.flatMap((path) => path.slice(1).map((id, step) => `${path[step]}\n${id}`)));
  const places = arrange(nodes, edges, cy.width() / Math.max(cy.height(), 1)), palette = leaks ? LEAKS : DOMAINS;
  const near = new Set(edges.filter((edge) => edge.source === chosen || edge.target === chosen));
  // In a large graph the chosen dataset and the most used keep a label that can be read from afar.
  const scale = (rank) => (rank < 15 ? Math.max(1, Math.sqrt(nodes.length) / 9) : 1);
  cy.batch(() => {
    cy.elements().remove();
    cy.add(nodes.map((node, rank) => ({ position: places.get(node.id), data: {
      id: node.key, name: node.id, label: node.id.split("/").pop(), chosen: node.id === chosen,
      size: 14 + 4 * Math.sqrt(node.out_degree), font: (nodes.length > 40 ? 18 : 14) * scale(rank), room: 190 * scale(rank),
      colour: palette.get(leaks ? leaks[node.id].status : node.domains[0]) ?? "#a5adba" } })));
    cy.add(edges.map((edge) => ({ data: {
      id: edge.key, source: datasets.get(edge.source).key, target: datasets.get(edge.target).key,
      near: near.has(edge), doubtful: edge.status !== "accepted", leak: steps.has(`${edge.source}\n${edge.target}`) } })));
  });
  cy.fit(undefined, 30);
  control("count").textContent = `${nodes.length} of ${data.nodes.length} datasets, ${edges.length} of ${data.edges.length} edges`;
  control("legend").replaceChildren(...[...palette].map(([name, colour]) => {
    const dot = element("i");
    dot.style.background = colour;
    return element("span", dot, spaced(name));
  }), element("small", `Arrows run from source to target. Dashed: not accepted.${leaks ? " Red: a leak's path." : ""}`));
  if (chosen === null) overview(leaks);
  else showDataset(datasets.get(chosen), data, chooseEdge);
}

const entry = (id, note) => [id, note, () => choose(id)];

function overview(leaks) {
  const used = data.nodes.filter((node) => node.out_degree).sort((a, b) => b.out_degree - a.out_degree).slice(0, 20);
  const having = (status) => Object.entries(leaks ?? {}).filter(([, found]) => found.status === status).map(([id, found]) => entry(id, leakNote(found)));
  show(
    element("p", "Choose a dataset to see its family, or an edge to see its evidence."),
    list("Leaked", having("leaked")),
    list("At risk", having("at_risk")),
    list("Most used", used.map((node) => entry(node.id, `by ${node.out_degree}`))),
  );
}

function choose(id) {
  chosen = id;
  draw();
}

function chooseEdge(edge) {
  cy.elements().unselect();
  cy.getElementById(edge.key).select();
  showEdge(edge, data, choose);
}

function matches() {
  const text = control("search").value.trim().toLowerCase();
  const found = data.nodes.filter((node) => [node.id, ...node.aliases].some((name) => name.toLowerCase().includes(text)));
  return found.sort((a, b) => a.id.length - b.id.length);
}

for (const benchmark of Object.keys(data.contamination)) control("colour").append(element("option", `leaks of ${benchmark}`));
control("search").oninput = () => show(list("Matches", matches().map((node) => entry(node.id, ""))) ?? element("p", "No dataset matches."));
control("search").onkeydown = (event) => event.key === "Enter" && matches().length && choose(matches()[0].id);
control("direction").onchange = control("colour").onchange = draw;
control("all").onclick = () => choose(null);
cy.on("tap", "node", (event) => choose(event.target.data("name")));
cy.on("tap", "edge", (event) => showEdge(data.edges[event.target.id().slice(1)], data, choose));
draw();
