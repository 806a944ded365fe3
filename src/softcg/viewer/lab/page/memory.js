// What outlives a reload: the controls of each lesson, and how far each page was scrolled. Each tab has its own.
// A browser that refuses storage still has the lab, and only forgets.

// The path is new for each run of the server, so another version's values never come back.
const keyOf = (name) => `${location.pathname} ${name}`;

export function remember(name, value) {
  try {
    sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {}
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(name)));
  } catch {
    return null;
  }
}
