// Signing in, and moving between the views.

import { call, session } from "./api.js";
import { copyOf, sentence } from "./dom.js";
import { audit, subjects } from "./lists.js";
import { task } from "./tasks.js";

const [views, signIn, account] =
  ["views", "sign-in", "account"].map((id) => document.getElementById(id));
const nav = document.querySelector("nav");

function route() {
  if (location.hash.startsWith("#token=")) {  // the demo's link
    session.set(location.hash.slice("#token=".length));
    history.replaceState(null, "", location.pathname);
    return enter();
  }
  const links = [...nav.querySelectorAll("a:not([hidden])")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  for (const view of views.children) {
    view.hidden = `#${view.id}` !== current.hash;
    if (!view.hidden) view.dispatchEvent(new Event("shown"));
  }
}

async function enter() {
  try {
    const { name, role } = await call("GET", "whoami");
    views.replaceChildren(copyOf("views-template"));
    views.querySelectorAll("form.view").forEach(task);
    subjects(views.querySelector("#subjects"));
    audit(views.querySelector("#audit"));
    for (const link of nav.querySelectorAll("[data-admin]")) link.hidden = role !== "admin";
    document.getElementById("holder").textContent = role === "admin" ? name : `${name} (match only)`;
    signIn.reset();
    signIn.hidden = true;
    nav.hidden = account.hidden = false;
    route();
  } catch (error) {
    leave(error.message);
  }
}

// The views go with the token, so that no name or image stays behind.
function leave(reason = "") {
  session.clear();
  views.replaceChildren();
  nav.hidden = account.hidden = true;
  signIn.hidden = false;
  signIn.querySelector(".problem").textContent = sentence(reason);
  signIn.elements.token.select();
}

signIn.addEventListener("submit", async (event) => {
  event.preventDefault();
  session.set(signIn.elements.token.value.trim());
  await enter();
  if (!nav.hidden) nav.querySelector("[aria-current]").focus();
});
document.getElementById("sign-out").addEventListener("click", () => leave());
addEventListener("refused", (event) => leave(event.detail));
addEventListener("hashchange", route);

if (location.hash.startsWith("#token=")) route();
else if (session.get()) enter();
else leave();
