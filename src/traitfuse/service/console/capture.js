// The images of one capture. Each is inspected as it is added.

import { upload } from "./api.js";
import { photograph } from "./camera.js";
import { copyOf, h, partTitle, sentence } from "./dom.js";

export class Capture {
  images = [];

  constructor(root, changed) {
    root.append(copyOf("capture-template"));
    this.find = (name) => root.querySelector(`.${name}`);
    this.changed = changed;
    const files = this.find("files");
    this.find("choose").addEventListener("click", () => files.click());
    files.addEventListener("change", () => {
      for (const file of files.files) this.add(file, file.name);
      files.value = "";
    });
    this.find("camera").addEventListener("click", () => this.fromCamera());
  }

  async fromCamera() {
    try {
      const picture = await photograph(this.find("trait").value);
      if (picture) this.add(picture, "camera");
    } catch (error) {
      this.find("problem").textContent = `No picture was taken: ${error.message}`;
    }
  }

  async add(file, source) {
    const position = this.find("position").value.trim();
    const key = this.find("trait").value + (position && `.${position}`) +
      (this.find("cropped").checked ? ":cropped" : "");
    const image = { key, file };
    const pictures = h("div", { class: "pictures" });
    const verdict = h("p", { class: "muted" }, "Looking…");
    const remove = () => {
      this.images = this.images.filter((other) => other !== image);
      item.remove();
      this.find("choose").focus();
      this.changed();
    };
    const item = h("li", {}, pictures,
      h("div", { class: "about" },
        h("strong", {}, partTitle(key)), " ", h("bdi", { class: "muted" }, source), verdict),
      h("button", { type: "button", "aria-label": `Remove ${source}`, click: remove }, "Remove"));
    this.images.push(image);
    this.find("images").append(item);
    this.find("problem").textContent = "";
    this.changed();
    try {
      const [found] = (await upload("inspect", [image])).parts;
      pictures.append(...Object.entries(found.pictures).slice(0, 2).map(([title, src]) =>
        h("img", { src, alt: `The ${title}`, title })));
      item.className = found.reason ? "refused" : "usable";
      verdict.replaceChildren(...(found.reason ? [`Refused: ${found.reason}`] : [
        h("meter", { value: found.quality, "aria-hidden": true }),
        ` Quality ${found.quality.toFixed(2)}`]));
    } catch (error) {
      item.className = "refused";
      verdict.textContent = sentence(error.message);
    }
  }

  clear() {
    this.images = [];
    this.find("images").replaceChildren();
  }
}
