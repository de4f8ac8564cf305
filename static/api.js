// Requests that are answered with JSON.

const AWAY = [502, 503, 504]; // the server or its database is restarting
export const UNREACHABLE = "The server cannot be reached. Check that it is running, then try again.";

/** The answer, or an Error whose message is fit to show. `error.unreachable` invites a retry. */
export async function api(url, { method = "GET", body } = {}) {
  const headers = {
    Accept: "application/json",
    "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content,
  };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(url, { method, body, headers });
  } catch (cause) {
    throw Object.assign(new Error(UNREACHABLE, { cause }), { unreachable: true });
  }
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const error = new Error(answer?.error ?? `The server answered with error ${response.status}.`);
  throw Object.assign(error, { unreachable: AWAY.includes(response.status) });
}

export const post = (url, fields) => api(url, { method: "POST", body: new URLSearchParams(fields) });

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
