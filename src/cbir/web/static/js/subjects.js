// What a search is for. A subject has a `name`, a picture to show at `source`, the `size` that regions are measured
// in, and `ask(path, parameters, signal)`, which calls the API with it as the query.

import { address, ask } from "./api.js";
import { recall } from "./uploads.js";

const SHOWN_SIDE = 1024;
const UPLOAD_SIDE = 2048;

export const byBody = (body) => ({ ask: (path, parameters, signal) => ask(path, parameters, { body, signal }) });

async function sizeOf(picture) {
  const { width, height } = await createImageBitmap(picture);
  return [width, height];
}

export async function entrySubject(id, signal) {
  const { name, width, height } = await ask("entry", { id }, { signal });

  // The API cuts a region from the original. If there is none to be had, the preview must do.
  async function askWithPreview(path, parameters, signal) {
    const preview = await ask("preview", { id }, { signal });
    const [across, down] = await sizeOf(preview);
    const scaled = (edge, i) =>
      (i < 2 ? Math.floor : Math.ceil)(i % 2 ? (edge * down) / height : (edge * across) / width);
    return byBody(preview).ask(
      path,
      { ...parameters, region: parameters.region.split(",").map(scaled).join() },
      signal,
    );
  }

  return {
    id,
    name,
    source: address("image", { id, size: SHOWN_SIDE }),
    size: [width, height],
    ask: (path, parameters, signal) =>
      ask(path, { ...parameters, id }, { signal }).catch((error) => {
        if (error.status === 409) return askWithPreview(path, parameters, signal);
        throw error;
      }),
  };
}

let shownUpload = "";

/** Null if this browser does not have the upload. */
export async function uploadSubject(key, signal) {
  const file = await recall(key);
  if (!file) return null;
  // The server's rendering is upright and in a format that every browser shows, so regions are cut from that.
  const shown = await ask("image", { size: UPLOAD_SIDE }, { body: file, signal });
  URL.revokeObjectURL(shownUpload);
  return {
    name: file.name,
    source: (shownUpload = URL.createObjectURL(shown)),
    size: await sizeOf(shown),
    ask: (path, parameters, signal) => byBody(parameters.region ? shown : file).ask(path, parameters, signal),
  };
}
