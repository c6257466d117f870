const byId = (id) => document.getElementById(id);

byId("search").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  const rows = [...byId("columns").tBodies[0].rows];
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  byId("found").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
});

if (byId("frames")) {
  const genes = JSON.parse(byId("frames").textContent);
  const squares = byId("genes").querySelectorAll("path");
  const marks = byId("mutations").querySelectorAll("path");
  const current = () => genes.frames[byId("step").value];

  byId("step").addEventListener("input", () => {
    const frame = current();
    const mutated = new Set(frame.mutated);
    squares.forEach((square, at) => {
      square.style.fill = genes.colours[frame.kinds[at]];
      square.style.fillOpacity = frame.shades[at];
      marks[at].style.fill = mutated.has(at) ? "#555" : "none";
    });
    byId("frame").textContent = frame.title + (mutated.size ? `, ${mutated.size} mutations` : "");
  });

  squares.forEach((square, at) => square.addEventListener("mouseenter", () => {
    const names = [...new Set(genes.cells[at])].map((field) => genes.names[field]).join(" × ");
    const { kinds, relevance } = current();
    const finding = relevance[at] ? `${genes.kinds[kinds[at]]}, relevance ${relevance[at]}` : "no relevance";
    byId("gene").textContent = `${names}: ${finding}`;
  }));
}
