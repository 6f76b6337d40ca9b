// Every page works without this file. It adds search as you type, shortcuts and local times.
"use strict";

const TYPING_PAUSE_MS = 150;
const HEARTBEAT_MS = 60_000;
const RESULTS_ONLY = { "X-Results-Only": "1" };
const root = document.documentElement.dataset.root;

function rememberZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `aforesaid_zone=${zone}; Path=${root}; Max-Age=31536000; SameSite=Lax`;
}

// A notice reports what just happened, so a reload or a bookmark must not repeat it.
function dropNoticeFromAddress() {
  const address = new URL(location);
  if (!address.searchParams.has("done")) return;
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

function searchAsYouType(form) {
  const results = document.getElementById("results");
  let timer, pending;

  async function search() {
    pending?.abort();
    pending = new AbortController();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    results.setAttribute("aria-busy", "true");
    const answer = await reach(`?${query}`, { signal: pending.signal, headers: RESULTS_ONLY });
    if (!answer) return;
    if (answer.response.redirected) return location.assign(`?${query}`); // The session has ended.
    const page = new DOMParser().parseFromString(answer.text, "text/html");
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
document.addEventListener("keydown", onKey);
document.querySelectorAll("form[data-live]").forEach(searchAsYouType);
document.querySelectorAll("form[data-filters]").forEach(applyFiltersOnChange);
document.querySelectorAll(".folding").forEach(foldOnPhones);
if ("local" in document.documentElement.dataset) keepServerAwake();
