// Parameters in an address. URLSearchParams will not do: it destroys the lone surrogates that an id may hold.

const LISTS = ["like", "unlike"];

function escape(text) {
  return text.replace(/(\p{Surrogate})|\P{Surrogate}+/gu, (run, lone) => {
    if (!lone) return encodeURIComponent(run).replaceAll("%2C", ",");
    const code = lone.charCodeAt(0);
    const bytes = [0xed, 0x80 | ((code >> 6) & 63), 0x80 | (code & 63)];
    return bytes.map((byte) => `%${byte.toString(16).toUpperCase()}`).join("");
  });
}

function unescape(text) {
  const lone = (_, high, low) =>
    String.fromCharCode(0xd000 | ((parseInt(high, 16) & 63) << 6) | (parseInt(low, 16) & 63));
  try {
    return decodeURIComponent(text.replace(/%ED%([AB][\dA-F])%([89AB][\dA-F])/gi, lone));
  } catch {
    return text; // a link that was cut short
  }
}

/** "?a=1&b=2", or nothing. A list repeats its name; null and undefined are left out. */
export function encode(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${escape(name)}=${escape(String(value))}`),
  );
  return pairs.length ? `?${pairs.join("&")}` : "";
}

export function decode(query) {
  const parameters = { like: [], unlike: [] };
  for (const [, name, value] of query.matchAll(/(\w+)=([^&]+)/g)) {
    if (LISTS.includes(name)) parameters[name].push(unescape(value));
    else parameters[name] = unescape(value);
  }
  return parameters;
}
