// Keyboard shortcuts. Each presses a control that is on the page, so all works without this file.
"use strict";

document.documentElement.classList.add("js");

const stops = [...document.querySelectorAll("[data-stop]")];
const choices = [...document.querySelectorAll('[name="chosen"]')];
let leaving = false;

function visit(stop) {
  stop?.focus({ preventScroll: true });
  const fits = stop?.offsetHeight < innerHeight * 0.7;
  stop?.scrollIntoView({ block: fits ? "nearest" : "start" });
}

// A decision belongs to the focused card alone; other keys belong to the page.
function controlFor(key, stop) {
  const selector = `[data-key~="${CSS.escape(key)}"]`;
  return (
    stop?.querySelector(selector) ??
    [...document.querySelectorAll(selector)].find((control) => !control.closest("[data-stop]"))
  );
}

function press(control) {
  if (control.matches('input:not([type="checkbox"]), select')) {
    control.focus();
  } else if (control.matches("summary")) {
    control.parentElement.open = true;
    control.parentElement.querySelector('input:not([type="hidden"]), select').focus();
  } else {
    control.click();
  }
}

function typeIn(field, event) {
  if (event.key === "Escape") {
    field.blur();
    field.closest("[data-stop]")?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field.form.querySelector("[data-save]")?.click();
    event.preventDefault();
  }
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  if (target.matches('textarea, select, input:not([type="checkbox"], [type="radio"])')) {
    typeIn(target, event);
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || leaving) return;
  if (key !== "?" && document.querySelector("#help:popover-open")) return;
  // In an editor, a stray key would leave the page and lose what was typed.
  if (key !== "?" && document.querySelector("[data-editor]")) return;
  const stop = target.closest("[data-stop]");
  if (key === "j" || key === "k") {
    visit(stops[stop ? stops.indexOf(stop) + (key === "j" ? 1 : -1) : 0]);
    return;
  }
  // A key held down must not decide the next card too.
  const control = event.repeat ? null : controlFor(key, stop);
  if (control) {
    event.preventDefault();
    press(control);
  }
});

// A second submission would only be told that the card is already decided.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.target.matches("[data-download]")) return;
  if (leaving) event.preventDefault();
  leaving = true;
  setTimeout(() => (leaving = false), 10000);
});
addEventListener("pageshow", () => (leaving = false));

function countChosen() {
  const label = document.querySelector("[data-selected]");
  if (label) label.textContent = `${choices.filter((choice) => choice.checked).length} selected`;
}

document.addEventListener("change", countChosen);
document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-select-all]")) {
    const all = choices.every((choice) => choice.checked);
    choices.forEach((choice) => (choice.checked = !all));
    countChosen();
  } else if (target.matches("[data-dismiss]")) {
    target.closest(".notice").remove();
  } else if (target.matches("[data-copy]")) {
    const text = document.getElementById(target.dataset.copy);
    getSelection().selectAllChildren(text);
    // Browsers offer the clipboard only on loopback and over HTTPS.
    await navigator.clipboard?.writeText(text.textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected: copy it";
  }
});

countChosen();
if (document.querySelector("[data-autofocus]")) {
  const named = stops.find((stop) => `#${stop.id}` === location.hash);
  // After a refusal, focus stays off the other cards: the next key was not meant for them.
  if (named) visit(named);
  else if (!document.querySelector(".notice.bad")) stops[0]?.focus({ preventScroll: true });
}
// On a phone, notices are part of the page, so they go where the reader is sent.
const notices = document.querySelector(".notices:has(.notice)");
const sentTo = stops.find((stop) => `#${stop.id}` === location.hash);
if (notices && sentTo && getComputedStyle(notices).position === "static") {
  sentTo.before(notices);
  addEventListener("load", () => requestAnimationFrame(() => notices.scrollIntoView()));
}
