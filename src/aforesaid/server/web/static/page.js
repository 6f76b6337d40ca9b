// Every page works without this file. It adds search as you type, drafts, shortcuts and local times.
"use strict";

const TYPING_PAUSE_MS = 150;
const HEARTBEAT_MS = 60_000;
const DOUBLE_CLICK_MS = 1000;
const RESULTS_ONLY = { "X-Results-Only": "1" };
// On a page that answers a form, `answers` is the address of that form.
const { root, answers } = document.documentElement.dataset;
const results = document.getElementById("results");

function rememberZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `aforesaid_zone=${zone}; Path=${root}; Max-Age=31536000; SameSite=Lax`;
  // The first page is drawn before the server knows the zone, and so has other days.
  if (![undefined, zone].includes(results?.dataset.zone)) refresh(location.href);
}

// A notice reports what just happened, so a reload or a bookmark must not repeat it.
function dropNoticeFromAddress() {
  const address = new URL(location);
  if (!address.searchParams.has("done")) return;
  sessionStorage.removeItem(sessionStorage.sent); // That form's draft is saved now.
  address.searchParams.delete("done");
  address.searchParams.delete("erased");
  history.replaceState(null, "", address);
}

async function reach(address, options) {
  const warning = document.getElementById("unreachable");
  try {
    const response = await fetch(address, options);
    warning.hidden = true;
    return { response, text: await response.text() };
  } catch (error) {
    if (error.name !== "AbortError") warning.hidden = false;
    return null;
  }
}

async function refresh(address, options) {
  const answer = await reach(address, options);
  const fresh = answer && parse(answer.text).getElementById("results");
  if (!fresh) return;
  results.replaceChildren(...fresh.childNodes);
  results.hidden = fresh.hidden;
}

function parse(text) {
  return new DOMParser().parseFromString(text, "text/html");
}

function fieldsOf(form) {
  return [...form.querySelectorAll("[name]:not(button, [type=hidden]), [name=version]")];
}

function read(form) {
  const value = (field) => (field.type === "checkbox" ? field.checked : field.value);
  return Object.fromEntries(fieldsOf(form).map((field) => [field.name, value(field)]));
}

function fill(form, values) {
  for (const field of fieldsOf(form).filter(({ name }) => name in values)) {
    field[field.type === "checkbox" ? "checked" : "value"] = values[field.name];
  }
}

// What is typed stays in this tab until it is saved or cancelled, or the person signs out here.
function keepDraft(form) {
  const key = form.getAttribute("action");
  const keep = () => sessionStorage.setItem(key, JSON.stringify(read(form)));
  if (!answers) fill(form, JSON.parse(sessionStorage.getItem(key) ?? "{}"));
  else if (!form.matches("[data-repeat]")) keep();
  form.addEventListener("input", keep);
  form.querySelector("[data-cancel]")?.addEventListener("click", () => sessionStorage.removeItem(key));
}

// A form that changes nothing is sent again after Back or a reload, to show its result as it was.
function repeatOnReturn(form) {
  if (answers) {
    sessionStorage.removeItem(form.getAttribute("action"));
    history.replaceState(read(form), "");
  } else if (history.state) {
    fill(form, history.state);
    refresh(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  }
}

// The server knows a repeat too, but several servers do not know of each other's.
let lastSent = {};
function onSubmit(event) {
  const { target, submitter, timeStamp } = event;
  if (target.method !== "post") return;
  const isRepeat = lastSent.target === target && lastSent.submitter === submitter;
  if (isRepeat && timeStamp - lastSent.timeStamp < DOUBLE_CLICK_MS) return event.preventDefault();
  lastSent = { target, submitter, timeStamp };
  const action = target.getAttribute("action");
  if (/\/(sign-out|forget)(\?|$)/.test(action)) sessionStorage.clear();
  else sessionStorage.sent = action;
}

function searchAsYouType(form) {
  let timer, pending;

  async function search() {
    if (!form.checkValidity()) return; // Such as a date whose year is half typed.
    pending?.abort();
    pending = new AbortController();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    results.setAttribute("aria-busy", "true");
    const answer = await reach(`?${query}`, { signal: pending.signal, headers: RESULTS_ONLY });
    if (!answer) return;
    if (answer.response.redirected) return location.assign(`?${query}`); // The session has ended.
    const page = parse(answer.text);
    results.replaceChildren(...(page.querySelector("main") ?? page.body).childNodes);
    results.removeAttribute("aria-busy");
    document.getElementById("announcer").textContent = results.querySelector("h1, h2")?.textContent;
    history.replaceState(null, "", `?${query}`);
  }

  form.addEventListener("input", (event) => {
    if (event.target.name === "user") return;
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  });
}

function applyFiltersOnChange(form) {
  // A page that comes back from the browser's memory still shows the choice that left it.
  addEventListener("pageshow", (event) => event.persisted && !form.matches("[data-live]") && form.reset());
  // Arrow keys change a list at each step, and must not load a page each time.
  let byKeyboard = false;
  form.addEventListener("keydown", () => (byKeyboard = true));
  form.addEventListener("pointerdown", () => (byKeyboard = false));
  form.addEventListener("change", ({ target }) => {
    const isPicked = target.matches("form:not([data-live]) select") && !byKeyboard;
    // Another user has other projects and sources, so even a live form loads afresh.
    if (isPicked || target.name === "user") form.requestSubmit();
  });
}

function foldOnPhones(filters) {
  const phone = matchMedia("(width < 48rem)");
  const fold = () => (filters.open = !phone.matches || !("unused" in filters.dataset));
  phone.addEventListener("change", fold);
  fold();
}

function step(by) {
  const stops = [...document.querySelectorAll("#q, [data-stop]")];
  stops[stops.indexOf(document.activeElement) + by]?.focus();
}

function onKey(event) {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ((key === "ArrowDown" || key === "ArrowUp") && target.matches("#q, [data-stop]")) {
    event.preventDefault();
    step(key === "ArrowDown" ? 1 : -1);
  } else if (key === "/" && !target.matches("input, textarea, select")) {
    event.preventDefault();
    const box = document.getElementById("q");
    if (box) box.select();
    else document.getElementById("to-search")?.click();
  }
}

// The local server exits when it is idle, which it is not while somebody looks at this page.
function keepServerAwake() {
  const beat = () => document.hidden || reach(`${root}/alive`);
  setInterval(beat, HEARTBEAT_MS);
  document.addEventListener("visibilitychange", beat);
}

rememberZone();
dropNoticeFromAddress();
if (answers) history.replaceState(null, "", answers); // Back and reload must not post again.
document.addEventListener("keydown", onKey);
document.addEventListener("submit", onSubmit);
document.querySelectorAll("form[method=post]:has(textarea, [type=date])").forEach(keepDraft);
document.querySelectorAll("form[data-repeat]").forEach(repeatOnReturn);
document.querySelectorAll("form[data-live]").forEach(searchAsYouType);
document.querySelectorAll("form[data-filters]").forEach(applyFiltersOnChange);
document.querySelectorAll(".folding").forEach(foldOnPhones);
if ("local" in document.documentElement.dataset) keepServerAwake();
