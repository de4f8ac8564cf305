// Sends one file in chunks. A file that was cut off earlier goes on from where it stopped.

import { api, pause, post } from "../api.js";

const TRIES = 4;

/** `fields` say what the recording is for; `onProgress` is told the share that has arrived. */
export async function upload(url, file, fields, onProgress = () => {}) {
  const begun = await post(url, { name: file.name, size: file.size, stamp: file.lastModified });
  let { received } = begun;
  while (received < file.size) {
    onProgress(received / file.size);
    ({ received } = await sendChunk(begun.url, file.slice(received, received + begun.chunk), received));
  }
  onProgress(1);
  return post(begun.url, fields);
}

async function sendChunk(url, body, offset) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await api(`${url}?offset=${offset}`, { method: "PUT", body });
    } catch (error) {
      if (!error.unreachable || attempt === TRIES) throw error;
      await pause(500 * attempt);
    }
  }
}
