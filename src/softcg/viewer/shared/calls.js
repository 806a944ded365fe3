// Asking Python for things. See create_app in server.py for the other end.

/** Runs a call on the server. Resolves to {data, warnings, picture}, of which `picture` is a Blob or null. */
export async function call(name, request = {}, files = []) {
  const line = `${JSON.stringify(request)}\n`;
  const body = files.length ? new Blob([line, ...files]) : line; // a Blob takes a detour through another process
  const response = await fetch(`call/${name}`, { method: "POST", body }).catch(() => {
    throw new Error("softcg does not answer. Is the command still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  const bytes = new Uint8Array(await response.arrayBuffer());
  const end = bytes.indexOf(10);
  return reply(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bytes.subarray(end + 1));
}

/** What `answer` in calls.py sent, as a reply or a thrown Error. */
export function reply({ error, data, warnings }, bytes) {
  if (error !== undefined) throw new Error(error);
  return { data, warnings, picture: bytes?.byteLength ? new Blob([bytes]) : null };
}
