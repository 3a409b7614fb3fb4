// Enrol, verify and identify, and how their outcomes are shown.

import { upload } from "./api.js";
import { Capture } from "./capture.js";
import { copyOf, h, named, partTitle, sentence } from "./dom.js";

const TITLES = {
  duplicate: "Already enrolled",
  mismatch: "Not the same person",
  no_trait: "Image refused",
  bad_image: "Unreadable file",
  throttled: "Too many tries",
  unknown_subject: "Not enrolled",
};

const banner = (kind, title, text) =>
  h("div", { class: `banner ${kind}` }, h("h2", {}, title), text && h("p", {}, sentence(text)));

// A score may be a reason instead. Bars grow as the square root, so that low scores stay visible.
function bars(title, rows, top, threshold) {
  const share = (score) => `${100 * Math.sqrt(score / top)}%`;
  return rows.length > 0 && h("section", { class: "bars" }, h("h3", {}, title),
    rows.map(([label, score]) => {
      if (typeof score === "string") {
        return h("div", { class: "bar" }, h("span", {}, label),
          h("span", { class: "unused muted" }, `Not used: ${score}`));
      }
      const fill = h("span", { class: score >= threshold ? "fill over" : "fill" });
      const mark = h("span", { class: "mark" });
      fill.style.width = share(score);
      mark.style.left = share(threshold);
      return h("div", { class: "bar" }, h("span", {}, label),
        h("span", { class: "track", "aria-hidden": true }, fill, mark),
        h("span", { class: "score" }, score.toFixed(1)));
    }));
}

function evidence({ parts, threshold }, title, fused) {
  if (!parts) return [];  // a match-only token is told the decision alone
  const traits = Object.entries(parts).map(([part, score]) => [partTitle(part), score]);
  const scores = [...traits, ...fused].map((row) => row[1]).filter(Number.isFinite);
  const top = Math.max(4 * threshold, ...scores);
  return [
    bars("Each trait", traits, top, threshold),
    bars(title, fused, top, threshold),
    h("p", { class: "muted" }, `The mark is the threshold, ${threshold.toFixed(1)}. ` +
      "A score of 4 means that one stranger in 10,000 scores as high."),
  ];
}

const SHOW = {
  enrol: ({ subject, added }) => [banner("good", ["Enrolled ", named(subject)],
    `${added} new ${added === 1 ? "sample" : "samples"}`)],
  verify: (reply) => [
    banner(reply.accepted ? "good" : "bad", reply.accepted ? "Match" : "No match", reply.reason),
    evidence(reply, "Together", [["Fused", reply.score]]),
  ],
  identify: (reply) => [
    reply.subject === null ? banner("bad", "Nobody known", reply.reason) :
      banner("good", ["This is ", named(reply.subject)], reply.reason),
    evidence(reply, "Nearest subjects", reply.candidates?.map((c) => [named(c.subject), c.score])),
  ],
};

export function task(form) {
  form.append(copyOf("task-template"));
  form.querySelector("h2").textContent = form.dataset.title;
  form.querySelector(".primary").textContent = form.getAttribute("aria-label");
  if (form.id === "identify") form.querySelector("label").remove();
  const outcome = form.querySelector(".outcome");
  const show = (...content) => outcome.replaceChildren(h("div", {}, content));
  // An outcome is shown only while the name and images are the ones that it is about.
  let version = 0, sending = false;
  const changed = () => {
    version += 1;
    show(h("p", { class: "muted" }, form.dataset.hint));
  };
  const capture = new Capture(form.querySelector(".capture"), changed);
  const subject = form.elements.subject;

  async function send(fields) {
    if (sending) return;
    if (!capture.images.length) return show(banner("warn", "No images", "add one or more first"));
    const sent = version;
    sending = true;
    show(h("p", { class: "muted" }, "Working…"));
    try {
      const reply = await upload(form.id, capture.images,
        { ...(subject && { subject: subject.value }), ...fields });
      if (form.id === "enrol" && sent === version) {  // or the next person might get these images
        capture.clear();
        subject.value = "";
      }
      if (form.id === "enrol" || sent === version) show(SHOW[form.id](reply));
    } catch (error) {
      const again = () => send({ allow_duplicate: true });
      const reason = error.message.replace(/; [^;]*allow_duplicate$/, "")
        .replace(/^\S+(?=: )/gm, partTitle);
      show(banner("warn", TITLES[error.cause] ?? "That failed", reason),
        ["duplicate", "mismatch"].includes(error.cause) && sent === version &&
          h("button", { type: "button", click: again }, "Enrol all the same"));
    } finally {
      sending = false;
      outcome.scrollIntoView({ block: "nearest" });
    }
  }

  subject?.addEventListener("input", changed);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send({});
  });
  changed();
}
