// What belongs to the whole page: files that are dropped, picked or pasted, and the keys for undo.

// The server shows the table, or says why it was refused.
function upload(content, name, role = "") {
  const address = `${window.path_prefix}/upload?${new URLSearchParams({ name, role })}`;
  fetch(address, { method: "POST", body: content }).catch(console.warn);
}

function pickFile(role) {
  const input = Object.assign(document.createElement("input"), { type: "file" });
  input.onchange = () => upload(input.files[0], input.files[0].name, role);
  input.click();
}

function uploadCells(text) {
  if (text.trim()) upload(text, "pasted.txt");
}

const isTypedIn = (element) => element.matches("textarea, input:not([type])");
const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

document.addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) document.body.classList.remove("dropping");
});
document.addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  const [file] = event.dataTransfer.files;
  upload(file, file.name);
});

document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  // The model's box has the focus after a file, and rows of cells are no model.
  const areCells = event.target.closest(".editor") && /\S\t.*\r?\n.*\S\t/.test(text) && !text.includes("=");
  if (isTypedIn(event.target) && !areCells) return;
  event.preventDefault();
  uploadCells(text);
});

// A small field keeps the browser's own undo while it is being typed in.
document.addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if ((key !== "z" && key !== "y") || event.target.closest("dialog, input:not([type])")) return;
  event.preventDefault();
  document.querySelector(key === "y" || event.shiftKey ? ".redo" : ".undo").click();
});
