// The last few uploads, kept in this browser so that reloading and going back can search for them again.

const KEPT = 10;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function store(mode) {
  const opening = indexedDB.open(`cbir ${location.pathname}`);
  opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
  return (await settled(opening)).transaction("uploads", mode).objectStore("uploads");
}

const inMemory = new Map();

async function save(key, file) {
  const uploads = await store("readwrite");
  uploads.put(file, key);
  for (const old of (await settled(uploads.getAllKeys())).slice(0, -KEPT)) uploads.delete(old);
}

/** Returns the file's key. Where the browser refuses to store it, it lasts until the page is closed. */
export function remember(file) {
  const key = Date.now().toString(36);
  inMemory.set(key, file);
  save(key, file).catch(() => {});
  return key;
}

export async function recall(key) {
  return (
    inMemory.get(key) ??
    store("readonly").then(
      (uploads) => settled(uploads.get(key)),
      () => undefined,
    )
  );
}
