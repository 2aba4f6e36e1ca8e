// Keeps the editor's preview in step with its form. Without this file, a button does.
"use strict";

const editor = document.getElementById("editor");
const preview = document.getElementById("preview");
let timer, request;
let searched = false; // the list of sources is behind its search

function schedule(delay) {
  clearTimeout(timer);
  request?.abort(); // its answer is for a form that has changed
  preview.ariaBusy = "true";
  timer = setTimeout(refresh, delay);
}

async function refresh() {
  const fields = new URLSearchParams(new FormData(editor));
  fields.delete("once"); // it saves nothing, so it may be repeated
  fields.set("parts", searched ? "all" : "preview");
  const { signal } = (request = new AbortController());
  try {
    const response = await fetch(editor.action, { method: "POST", body: fields, signal });
    if (response.redirected) throw new Error("The login has ended. Saving will ask for the password.");
    if (!response.ok) throw new Error(`The preview failed, with status ${response.status}.`);
    const answer = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of answer.querySelectorAll("[data-live]")) {
      document.getElementById(part.id).replaceChildren(...part.childNodes);
    }
    editor.elements.query.ariaInvalid = editor.querySelector(".marked") ? "true" : null;
    searched = false;
  } catch (error) {
    if (signal.aborted) return;
    const message = document.createElement("p");
    message.className = "wrong";
    message.textContent = error instanceof TypeError ? "feedweir does not answer, so there is no preview." : error.message;
    document.getElementById("preview-summary").replaceChildren(message);
    document.getElementById("preview-entries").replaceChildren();
  }
  preview.ariaBusy = null;
}

editor.addEventListener("input", ({ target }) => {
  if (target.name === "name") return;
  searched ||= target.name === "find";
  schedule(target.type === "checkbox" ? 0 : 250);
});

editor.addEventListener("submit", (event) => {
  if (event.submitter?.name === "save") return;
  event.preventDefault();
  const { query } = editor.elements;
  const terms = event.submitter?.name === "start" ? event.submitter.value : "";
  if (!query.value.includes(terms)) query.value = `${query.value} ${terms}`.trim();
  schedule(0);
});

// After Back, a browser restores tick boxes by their position, which a search changes.
// So the form's values are kept for the tab instead.
editor.autocomplete = "off";

addEventListener("pagehide", () => sessionStorage.setItem(location.href, new URLSearchParams(new FormData(editor))));

function restore(fields) {
  const list = document.getElementById("source-list");
  list.replaceChildren();
  for (const name of ["feeds", "folders"]) {
    for (const value of fields.getAll(name)) {
      // These stand in until the list arrives.
      list.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
  }
  for (const control of editor.querySelectorAll(":is(input, textarea):not(#source-list *)")) {
    if (control.type === "checkbox") control.checked = fields.has(control.name);
    else control.value = fields.get(control.name) ?? "";
  }
  searched = true;
  schedule(0);
}

const left = sessionStorage.getItem(location.href);
if (left && performance.getEntriesByType("navigation")[0]?.type === "back_forward") restore(new URLSearchParams(left));
