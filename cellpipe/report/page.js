const byId = (id) => document.getElementById(id);

// A browser restores its inputs on Back without an event, so the page then reads them again.
function follow(input, show) {
  input.addEventListener("input", show);
  addEventListener("pageshow", () => setTimeout(show));
}

follow(byId("search"), () => {
  const wanted = byId("search").value.trim().toLowerCase();
  const rows = [...byId("columns").tBodies[0].rows];
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  const shown = rows.filter((row) => !row.hidden).length;
  byId("found").textContent = wanted && `${shown} of ${rows.length}`;
});

if (byId("frames")) {
  const genes = JSON.parse(byId("frames").textContent);
  const squares = byId("genes").querySelectorAll("path");
  const marks = byId("mutations").querySelectorAll("path");
  const current = () => genes.frames[byId("step").value];
  let pointed;

  const readOut = () => {
    if (pointed === undefined) return;
    const names = [...new Set(genes.cells[pointed])].map((field) => genes.names[field]).join(" × ");
    const [kind, relevance] = [current().kinds[pointed], current().relevance[pointed]];
    const finding = relevance ? `${genes.kinds[kind]}, relevance ${relevance}` : "no relevance";
    byId("gene").textContent = `${names}: ${finding}`;
  };

  follow(byId("step"), () => {
    const frame = current();
    const mutated = new Set(frame.mutated);
    squares.forEach((square, at) => {
      square.style.fill = genes.colours[frame.kinds[at]];
      square.style.fillOpacity = frame.shades[at];
      marks[at].style.fill = mutated.has(at) ? "#555" : "none";
    });
    byId("frame").textContent = frame.title + (mutated.size ? `, ${mutated.size} mutations` : "");
    readOut();
  });

  squares.forEach((square, at) => square.addEventListener("mouseenter", () => {
    pointed = at;
    readOut();
  }));
}
