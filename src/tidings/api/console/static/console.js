// What the console's pages do by themselves: refresh, preview, confirm.

const REFRESH_MS = 2000;
const TYPING_MS = 250;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

async function fetchPage(url, options) {
  const answer = await fetch(url, { ...options, headers: { "x-refresh": "1" }, signal: AbortSignal.timeout(10_000) });
  if (!answer.ok || answer.redirected) throw new Error(`The console answered ${answer.status}.`);
  return new DOMParser().parseFromString(await answer.text(), "text/html");
}

// Changes only what differs, so focus, selection and a click under way survive a refresh.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE || shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  for (const { name } of [...shown.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const was = [...shown.childNodes];
  const now = [...fresh.childNodes];
  now.forEach((child, i) => (was[i] ? patch(was[i], child) : shown.append(child)));
  for (const child of was.slice(now.length)) child.remove();
}

async function refresh() {
  if (!document.hidden) {
    try {
      const fresh = await fetchPage(location.href);
      for (const region of all("[data-live]")) patch(region, fresh.getElementById(region.id));
      byId("stale").hidden = true;
    } catch {
      byId("stale").hidden = false;
    }
  }
  keepFresh();
}

function keepFresh() {
  if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MS);
}

// The sandbox and its policy stop scripts and loads. This also drops what could open a connection without a load.
function showEmail(frame) {
  const sandbox = frame.contentDocument?.querySelector("iframe[sandbox]");
  if (!sandbox || sandbox.dataset.source === frame.dataset.email) return;
  const email = new frame.contentWindow.DOMParser().parseFromString(frame.dataset.email, "text/html");
  for (const element of all("link, meta, base, script, iframe, frame, object, embed, template", email)) element.remove();
  for (const link of all("a[href], area[href]", email)) {
    link.setAttribute("title", link.getAttribute("href"));
    link.setAttribute("href", "about:srcdoc#");
  }
  sandbox.dataset.source = frame.dataset.email;
  sandbox.srcdoc = `<!doctype html><style>body{font-family:sans-serif}</style>${email.documentElement.outerHTML}`;
}

function showEmails() {
  for (const frame of all("iframe[data-email]")) {
    frame.onload = () => showEmail(frame);
    showEmail(frame);
  }
}

function edit(form) {
  let timer;
  let asked = 0;
  let unsaved = false;

  function showPart() {
    const chosen = document.querySelector("[name=shown]:checked")?.value;
    for (const part of all("[data-part]")) part.hidden = part.dataset.part !== chosen;
  }

  async function preview() {
    const turn = ++asked;
    const body = new URLSearchParams(new FormData(form));
    const fresh = await fetchPage(form.dataset.preview, { method: "POST", body }).catch(() => null);
    if (turn !== asked) return;
    byId("stale").hidden = fresh !== null;
    if (fresh) patch(byId("samples"), fresh.getElementById("samples"));
    showPart();
    showEmails();
  }

  form.addEventListener("input", () => {
    unsaved = true;
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_MS);
  });
  form.addEventListener("submit", () => (unsaved = false));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  document.addEventListener("change", showPart);
  showPart();
}

function openTarget() {
  document.querySelector("details:target")?.setAttribute("open", "");
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && byId("search") && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});

// A campaign starts as it was forecast, so a changed form needs a new forecast.
byId("plan")?.addEventListener("input", () => {
  if (!byId("start")) return;
  byId("start").hidden = true;
  byId("outdated").hidden = false;
});

addEventListener("hashchange", openTarget);
addEventListener("load", openTarget);
if (byId("editor")) edit(byId("editor"));
showEmails();
keepFresh();
