// What every page shares: the token, requests, notices, and forms that outlive a reload.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Unlike a cookie, this storage belongs to one port. A tab keeps the token that it was loaded with, so
// it cannot act on another folder that is later served here.
const address = new URL(location);
const isLocked = document.body.id === "locked";
if (!isLocked && address.searchParams.has("token")) localStorage.token = address.searchParams.get("token");
const token = localStorage.token;
address.searchParams.delete("token");
history.replaceState(null, "", address);

// Synchronous, so that the page is whole when the browser calls it loaded.
if (isLocked && token) {
  const request = new XMLHttpRequest();
  request.open("GET", address, false);
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.setRequestHeader("Accept", "text/html");
  request.send();
  if (request.getResponseHeader("Content-Type").startsWith("text/html")) {
    const page = parse(request.responseText);
    document.title = page.title;
    document.body.replaceWith(page.body);
    document.getElementById(address.hash.slice(1))?.scrollIntoView();
  } else if (request.status !== 403) {
    one("[role=alert]").textContent = request.responseText;
  }
}

// A refusal is thrown, unless it is 409: that one comes as a page, with the post as it now is.
export async function ask(path, data, accept = "*/*") {
  const headers = { Authorization: `Bearer ${token}`, Accept: accept };
  const how = data ? { method: "POST", body: new URLSearchParams(data) } : {};
  const response = await fetch(path, { headers, ...how }).catch(() => {
    throw new Error("There is no answer. See that rhapsode web, and any tunnel to it, is still running.");
  });
  if (!response.ok && response.status !== 409) throw new Error((await response.text()).replaceAll("`", ""));
  return response;
}

export const askForPage = async (path, data) => parse(await (await ask(path, data)).text());

export function complain(words) {
  const notice = one("#alert").content.cloneNode(true);
  one("p", notice).textContent = words;
  one("#notices").replaceChildren(notice);
}

export function showNotice(page) {
  one("#notices").replaceChildren(...one("#notices", page).childNodes);
}

// Kept for this tab, and for this start of the server.
export const keep = (name, value) => sessionStorage.setItem(`${token} ${name}`, JSON.stringify(value));
export const kept = (name) => JSON.parse(sessionStorage.getItem(`${token} ${name}`));

export function remember(form) {
  keep(form.id, all("[name]:not([type=hidden])", form).map((field) => [field.name, field.value]));
}

for (const form of all("[data-remember]")) {
  // A draft must not turn up under another bot than its own, so one that has gone leaves the choice empty.
  for (const [name, value] of kept(form.id) ?? []) {
    const field = form.elements.namedItem(name);
    if (field && field.type !== "hidden") field.value = value;
  }
  form.addEventListener("input", () => remember(form));
}
