// The ways to bring a picture: choosing, dropping and pasting.

import { abilities } from "./api.js";
import { fileSize } from "./format.js";
import { go, searchLink } from "./route.js";
import { toast } from "./states.js";
import { remember } from "./uploads.js";

const input = document.getElementById("file");
const veil = document.getElementById("drop");

export const choosePicture = () => input.click();

async function search(file) {
  try {
    const { max_upload: limit } = await abilities();
    if (file.size > limit) toast(`${file.name} is larger than the limit of ${fileSize(limit)}.`);
    else go(searchLink({ upload: remember(file) }));
  } catch (error) {
    toast(error.message);
  }
}

export function acceptPictures() {
  document.getElementById("choose").addEventListener("click", choosePicture);
  input.addEventListener("change", () => {
    if (input.files.length) search(input.files[0]);
    input.value = "";
  });

  addEventListener("paste", ({ clipboardData: { files } }) => files.length && search(files[0]));

  addEventListener("dragover", (event) => {
    event.preventDefault();
    veil.hidden = !event.dataTransfer.types.includes("Files");
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", (event) => {
    event.preventDefault();
    veil.hidden = true;
    const [file] = event.dataTransfer.files;
    if (file) search(file);
    else toast("Only a file can be dropped here. Save or copy the picture first.");
  });
}
