// The console's addresses, which live in the fragment: `#/documents/NAME?tab=history`.

/** @type {(page: string, name?: string, params?: Record<string, string | undefined>) => string} */
export function link(page, name = "", params = {}) {
  const given = Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : []));
  const query = String(new URLSearchParams(given));
  return `#/${page}${name && `/${encodeURIComponent(name)}`}${query && `?${query}`}`;
}

export function currentAddress() {
  const [, page = "", name = "", query = ""] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const decoded = new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`);
  // Links from before the page had plain files still work.
  const key = page === "documents" ? "files" : page;
  return { page: key, name: decoded.get("name") ?? "", params: new URLSearchParams(query) };
}

/** Shows a page, afresh if it is the one shown. */
export function go(address = location.hash) {
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}
