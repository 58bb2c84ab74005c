// What has been typed and not sent. It stays with the tab, through reloads and sign-ins.

// The login in a URL, with or without a scheme, and a password in a query.
const PASSWORDS = [
  /(?<=^|\/\/|[\s,;|"'<])(?!mailto:)[^\s/:,;|"'<]*:(?!\/\/|\d+[/,;|])\S*@/g,
  /(?<=\/\/)[^\s/,;|]+@/g,
  /(?<=password=)[^&\s]+/gi,
];
// All but a proxy's scheme, host and port, since some sellers write `host:port:user:password`.
const PROXY = /^(\s*\w+:\/\/)?(?:.*@)?(\s*(?:\[.*?\]|[^\s:/]*)(?::\d+)?\/?).*/gm;

const storageKey = (name) => `draft ${location.pathname} ${name}`;

function withoutSecrets({ name, text, schema, input }) {
  if (schema.writeOnly || input.type === "file") return "";
  if (name === "proxy") return text.replace(PROXY, "$1$2");
  if (name !== "urls") return text;
  return PASSWORDS.reduce((rest, password) => rest.replace(password, ""), text);
}

/** Stores the fields' edits, and `key`, which tells the server of a repeated submit. */
export function saveDraft(name, fields, key) {
  const edits = fields.filter((each) => each.isEdited || each.isLacking).map((each) => {
    const text = withoutSecrets(each);
    return [each.name, { text, saved: each.saved, isLacking: each.isLacking || text !== each.text }];
  });
  try {
    sessionStorage.setItem(storageKey(name), JSON.stringify({ key, edits }));
    return true;
  } catch {
    return false; // the draft is too large, or the browser stores nothing
  }
}

/** Fills the fields in, sets `isLacking` on those that lost something, and returns the key. */
export function restoreDraft(name, fields) {
  try {
    const { key, edits } = JSON.parse(sessionStorage.getItem(storageKey(name)));
    const byName = new Map(edits);
    for (const each of fields) Object.assign(each, byName.get(each.name));
    return key;
  } catch {
    return null;
  }
}
