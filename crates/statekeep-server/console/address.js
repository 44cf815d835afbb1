// The console's addresses, which live in the fragment: `#/documents/NAME?tab=history`.

/** @type {(page: string, name?: string, params?: Record<string, string>) => string} */
export function link(page, name = "", params = {}) {
  const query = String(new URLSearchParams(params));
  return `#/${page}${name && `/${encodeURIComponent(name)}`}${query && `?${query}`}`;
}

export function currentAddress() {
  const [, page = "", name = "", query = ""] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const decoded = new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`);
  return { page, name: decoded.get("name") ?? "", params: new URLSearchParams(query) };
}

/** Shows a page, afresh if it is the one shown. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}
