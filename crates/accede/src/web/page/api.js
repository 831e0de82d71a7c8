// Calling the server, as the person who is logged in.

const KEY = "accede-login";

/** A refusal or a failure. `status` is 0 if no answer came. */
class Problem extends Error {
  constructor(status, { code, message, hints = [] }) {
    super(message);
    Object.assign(this, { status, code, hints });
  }
}

export const hasLogin = () => localStorage.getItem(KEY) !== null;
const asLogin = () => `Login ${localStorage.getItem(KEY)}`;

// A number past 2^53 would be shown rounded, and so not as it is sent.
const exact = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value;

async function send(path, options, authorization = asLogin()) {
  const unreachable = new Problem(0, { code: "unreachable", message: "The server does not answer." });
  const response = await fetch(path, { ...options, headers: { authorization } }).catch(() => null);
  if (!response) throw unreachable;
  // Another tab may have logged in meanwhile.
  if (response.status === 401 && authorization === asLogin()) localStorage.removeItem(KEY);
  if (response.ok && !options.method) return response;
  const answer = await response
    .text()
    .then((text) => JSON.parse(text, exact))
    .catch(() => null);
  if (!answer) throw unreachable;
  if (answer.error) throw new Problem(response.status, answer.error);
  return answer;
}

const post = (path, body = {}, authorization) =>
  send(path, { method: "POST", body: JSON.stringify(body) }, authorization);

/** Performs an operation, named as on the command line. */
export const call = (operation, request) => post(`/v1/${operation.replaceAll(" ", "/")}`, request);
export const whoAmI = () => post("/whoami");
export const events = (signal) => send("/v1/events", { signal });

export async function logIn(proof) {
  const { key } = await post("/login", {}, `Bearer ${encodeURIComponent(proof.trim())}`);
  localStorage.setItem(KEY, key);
}

export async function logOut() {
  await post("/logout");
  localStorage.removeItem(KEY);
}
