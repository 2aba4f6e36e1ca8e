// Conveniences only: every page works without this file.
"use strict";

const find = (selector, within = document) => within?.querySelector(selector);

async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    // The clipboard is closed to pages on plain HTTP.
    prompt("Copy this:", button.dataset.copy);
    return;
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "all") {
    for (const box of target.form.querySelectorAll("[name=id]")) box.checked = target.checked;
  } else if (target.matches("[role=search] select")) {
    target.form.requestSubmit();
  }
});

for (const time of document.querySelectorAll("time")) {
  time.title = new Date(time.dateTime).toLocaleString();
}

const currentFeed = () => document.activeElement.closest(".feeds li");

function step(by) {
  const feeds = [...document.querySelectorAll(".feeds li")];
  find(".title", feeds[Math.max(0, feeds.indexOf(currentFeed()) + by)] ?? null)?.focus();
}

const shortcuts = new Map([
  ["/", () => (find("[type=search]") ? find("[type=search]").select() : find("[data-key=f]").click())],
  ["?", () => find("#shortcuts").togglePopover()],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["x", () => find("[name=id]", currentFeed())?.click()],
  ["c", () => find("[data-copy]", currentFeed() ?? find(".copy"))?.click()],
  ["n", () => find("[rel=next]")?.click()],
  ["p", () => find("[rel=prev]")?.click()],
]);

let previousKey = "";

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !find("#shortcuts")) return;
  if (previousKey === "g") {
    find(`[data-key="${CSS.escape(event.key)}"]`)?.click();
  } else if (shortcuts.has(event.key)) {
    event.preventDefault();
    shortcuts.get(event.key)();
  }
  previousKey = previousKey === "g" ? "" : event.key;
});
