// The HTTP API.

import { encode } from "./parameters.js";

export const address = (path, parameters = {}) => `api/${path}${encode(parameters)}`;

/** JSON, or a Blob for a picture. With a `body` it is a POST. A failure has a message for people, and a `status`. */
export async function ask(path, parameters, { body, signal } = {}) {
  const response = await fetch(address(path, parameters), { method: body ? "POST" : "GET", body, signal }).catch(
    (error) => {
      throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
    },
  );
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    const message = detail
      ? `${detail[0].toUpperCase()}${detail.slice(1)}.`
      : `The server failed (${response.status}).`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  const answer = await (response.headers.get("Content-Type").startsWith("image/") ? response.blob() : response.json());
  signal?.throwIfAborted();
  return answer;
}

let known = null;

/** The server's methods and limits, which do not change while it runs. */
export async function abilities() {
  return (known ??= await ask("info"));
}
