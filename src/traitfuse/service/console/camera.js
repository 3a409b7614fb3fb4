// One picture from a camera. Browsers allow it only over HTTPS or on localhost.

import { asked, h } from "./dom.js";

const dialog = document.getElementById("camera");
const video = dialog.querySelector("video");
const devices = dialog.querySelector("select");
const take = dialog.querySelector("[value=take]");

function stop() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

async function start(choice) {
  stop();
  const wanted = { width: { ideal: 1920 }, ...choice };
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted });
  await video.play();
}

devices.addEventListener("change", async () => {
  take.disabled = true;
  await start({ deviceId: { exact: devices.value } }).catch(() => dialog.close());
  take.disabled = false;
  if (!dialog.open) stop();
});

// Resolves to a JPEG, or to null if the operator cancels.
export async function photograph(trait) {
  if (!navigator.mediaDevices) throw new Error("a browser offers its camera only over HTTPS");
  try {
    await start({ facingMode: trait === "face" ? "user" : "environment" });
    const all = await navigator.mediaDevices.enumerateDevices();
    const cameras = all.filter(({ kind }) => kind === "videoinput");
    devices.replaceChildren(...cameras.map((c) => h("option", { value: c.deviceId }, c.label)));
    devices.value = video.srcObject.getVideoTracks()[0].getSettings().deviceId;
    devices.parentElement.hidden = cameras.length < 2;
    if (!(await asked(dialog))) return null;
    const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    return await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
  } finally {
    stop();
  }
}
