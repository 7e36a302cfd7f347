// Requests to the public API. Every failure becomes a message that says what happened and what to do.

const NEW_KEY = "Ask your administrator for a key; they make one with `coursecast keys create`.";
const PATIENCE_MS = 60_000;

export class ApiError extends Error {
  constructor(message, status = 0, fields = []) {
    super(message);
    Object.assign(this, { status, fields });
  }
}

// The key lasts as long as the tab, so that a reload keeps it and a shared computer does not.
export const storedKey = () => sessionStorage.getItem("key") ?? "";
export const storeKey = (key) => sessionStorage.setItem("key", key.trim());

export async function api(path, { signal, query = {}, body } = {}) {
  const key = storedKey();
  if (!key) throw new ApiError(`Paste your key into the Key box, and choose Show. ${NEW_KEY}`);
  if (!/^[\w-]+$/.test(key)) {
    throw new ApiError("The key has quotation marks, spaces or other extra characters. Paste only the key, from cc_ on.");
  }
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  let reply, answer;
  try {
    reply = await fetch(`v1/${path}?${parameters}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
    });
    answer = await reply.json().catch(() => null);
  } catch {
    signal.throwIfAborted();
    throw new ApiError("Coursecast could not be reached. Check your connection, and try again.");
  }
  signal.throwIfAborted();
  if (reply.ok && answer) return answer;
  throw new ApiError(explain(reply.status, answer), reply.status, answer?.errors);
}

function explain(status, problem) {
  if (status === 401) return `That key is wrong or has been revoked. ${NEW_KEY}`;
  if (status === 403) return `That key may not see students. ${NEW_KEY}`;
  if (problem?.detail) return problem.detail;
  return `Coursecast is not answering (error ${status}). Try again in a minute; if it lasts, tell your administrator.`;
}

export const ofStudent = (student, tail) => `students/${encodeURIComponent(student)}/${tail}`;
