const all = (selector, root = document) => [...root.querySelectorAll(selector)];
let stage;

// Gives the first of them.
function countMarks() {
  if (!document.querySelector(".marked")) return;
  const marks = all(".marked", stage);
  document.querySelector("output").textContent = `${marks.length} marked in ${stage.id}`;
  return marks[0];
}

function reveal(node) {
  node?.scrollIntoView({ block: "center", inline: node instanceof SVGElement ? "center" : "nearest" });
}

function showStage(name) {
  stage = document.getElementById(name);
  for (const other of all(".stage")) other.hidden = other !== stage;
  for (const tab of all("[data-stage]")) tab.setAttribute("aria-pressed", tab.dataset.stage === name);
  reveal(countMarks());
}

// The pane that was not clicked follows the one that was.
function choose(node) {
  for (const old of all(".marked")) old.classList.remove("marked");
  for (const twin of all(`[data-line="${node.dataset.line}"]`)) twin.classList.add("marked");
  const first = countMarks();
  reveal(node.closest("#source") ? first : document.querySelector("#source .marked"));
}

document.addEventListener("click", ({ target }) => {
  const node = target.closest("[data-line]");
  if (node) choose(node);
  if (target.dataset.stage) showStage(target.dataset.stage);
});
showStage("cir");
