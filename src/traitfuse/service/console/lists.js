// The subjects and the audit trail.

import { call } from "./api.js";
import { asked, h, named, partTitle, sentence } from "./dom.js";

const PAGE = 50;
const TYPING = 200;  // ms of quiet before a search

// `page(text, next)` gives rows, and where the next page starts.
function listing(view, page) {
  const [form, body, more, notice] =
    ["form", "tbody", ".more", ".notice"].map((selector) => view.querySelector(selector));
  let latest = 0, next = null, timer;

  async function load(from = 0) {
    const mine = ++latest;
    try {
      const [rows, after] = await page(form.elements.text.value, from);
      if (mine !== latest) return;
      if (!from) body.replaceChildren();
      body.append(...rows);
      if (!body.rows.length) body.append(h("tr", {}, h("td", { colspan: 5 }, "Nothing found.")));
      next = after;
      more.hidden = next === null;
    } catch (error) {
      notice.textContent = sentence(error.message);
    }
  }

  function reload() {
    notice.replaceChildren();
    load();
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(reload, TYPING);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reload();
  });
  more.addEventListener("click", () => load(next));
  view.addEventListener("shown", reload);
  return { load, say: (...content) => notice.replaceChildren(h("div", {}, content)) };
}

export function subjects(view) {
  const list = listing(view, async (containing, start) => {
    const reply = await call("GET", "subjects", { query: { containing, start, limit: PAGE } });
    view.querySelector(".count").textContent = `${reply.enrolled.toLocaleString()} enrolled`;
    return [reply.subjects.map(row), reply.next];
  });

  const row = ({ subject, parts }) => h("tr", {},
    h("th", { scope: "row" }, named(subject)),
    h("td", {}, Object.entries(parts).map(([part, count]) =>
      h("span", { class: "tag" }, `${partTitle(part)} × ${count}`))),
    h("td", { class: "end" }, h("button",
      { class: "danger", "aria-label": `Delete ${subject}`, click: () => erase(subject) }, "Delete")));

  async function erase(subject) {
    const dialog = document.getElementById("confirm");
    dialog.querySelector("bdi").textContent = subject;
    if (!(await asked(dialog))) return;
    try {
      await call("DELETE", "subjects", { query: { subject } });
      list.say("Deleted ", named(subject), ".");
    } catch (error) {
      list.say(sentence(error.message));
    }
    await list.load();
    view.querySelector("input").focus();
  }

  view.querySelector(".dedupe").addEventListener("click", async () => {
    list.say("Comparing everyone…");
    try {
      const { duplicates } = await call("POST", "dedupe");
      list.say(duplicates.length ? "Enrolled under two names:" : "Nobody is enrolled twice.",
        duplicates.map(({ subjects: [first, second], score }) =>
          h("p", {}, named(first), " and ", named(second), `, score ${score.toFixed(1)}`)));
    } catch (error) {
      list.say(sentence(error.message));
    }
  });
}

export function audit(view) {
  const row = ({ time, action, subject, outcome, actor }) => h("tr", {},
    h("td", { class: "muted" }, h("time", { datetime: time }, new Date(time).toLocaleString())),
    h("td", {}, sentence(action)),
    h("th", { scope: "row" }, subject === null ? h("span", { class: "muted" }, "–") : named(subject)),
    h("td", {}, h("span", { class: "tag" }, outcome)),
    h("td", { class: "muted" }, actor));

  listing(view, async (subject, before) => {
    const reply = await call("GET", "audit", { query: { subject, before, limit: PAGE } });
    return [reply.events.map(row), reply.next];
  });
}
