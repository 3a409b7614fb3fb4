// Calls to the service. Addresses are relative, so that a proxy may add a prefix.

// The token lasts as long as the tab.
export const session = {
  get: () => sessionStorage.getItem("token"),
  set: (token) => sessionStorage.setItem("token", token),
  clear: () => sessionStorage.removeItem("token"),
};

export async function call(method, path, { query, body } = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(session.get())}` };
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  let response, reply;
  try {
    response = await fetch(address, { method, headers, body });
    reply = await response.json();
  } catch {
    throw new Error("the server did not answer");
  }
  if (response.ok) return reply;
  if (response.status === 401) dispatchEvent(new CustomEvent("refused", { detail: reply.error }));
  throw new Error(reply.error, { cause: reply.cause });
}

export function upload(path, images, fields = {}) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const { key, file } of images) body.append(key, file, "image");
  return call("POST", path, { body });
}
