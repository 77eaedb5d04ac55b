// The pages work without this. It keeps them up to date, and makes them feel like part of the Airflow around them.
const root = document.documentElement;
const isFramed = parent !== window;
const home = new URL(root.dataset.home, location).href;
const first = location.href;
const [, frameAt = "", view] = (isFramed && parent.location.pathname.match(/^(.*\/plugin\/(loads|files|run-files))(\/|$)/)) || [];
const isTab = view?.endsWith("files");
let shown = first;
let loading = null;
let restsFrom = Date.now();

// The page's address is kept in Airflow's, where it survives a reload, and where Back and Forward find it. Airflow
// expects it after that of Loads. It opens a tab at one address whatever follows, so there it goes after a #.
function wanted() {
  const { pathname, search, hash } = parent.location;
  const fromLoads = `${location.origin}${pathname.slice(frameAt.length)}${search}`;
  const address = new URL(isTab ? (hash.startsWith("#/") ? `.${hash.slice(1)}` : first) : fromLoads, home).href;
  return address.startsWith(home) ? address : isTab ? first : home;
}

function remember(address, how) {
  const { pathname, search } = new URL(address);
  const inTab = `${frameAt}${parent.location.search}${address === first ? "" : `#/${address.slice(home.length)}`}`;
  parent.history[how](parent.history.state, "", isTab ? inTab : `${frameAt}${pathname}${search}`);
  shown = wanted();
}

// Changes only what differs, so that the focus, the selection and what is being typed all stay.
function patch(old, next, isRefresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  if (isRefresh && old.matches("details[name][open]")) return; // A person is deciding by what it says.
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    if (isRefresh && name === "open") continue;
    if (!next.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== next.getAttribute(name)) old.setAttribute(name, next.getAttribute(name));
  }
  const keyOf = (node) => `${node.nodeName} ${node.id || node.getAttribute?.("class")}`;
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...next.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let place = old.firstChild;
  for (const [own, node] of pairs) {
    if (own) patch(own, node, isRefresh);
    if (own && own === place) place = place.nextSibling;
    else old.insertBefore(own ?? node, place);
  }
}

function warn(problem) {
  document.querySelector(".offline").textContent = `${problem}, so this page may be out of date.`;
  root.dataset.offline = "";
}

async function show(address, { isRefresh = false, body } = {}) {
  loading?.abort();
  const own = (loading = new AbortController());
  const started = Date.now();
  try {
    const response = await fetch(address, { method: body ? "POST" : "GET", body, signal: own.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.documentElement.dataset.home) return warn("Airflow is not answering");
    // The editor stays, with what has been typed in it.
    if (response.status === 503 && document.querySelector("textarea") && (isRefresh || body)) {
      return warn(page.querySelector("h2").textContent);
    }
    const isElsewhere = response.redirected && new URL(response.url).pathname !== new URL(shown).pathname;
    const focused = document.hasFocus() && document.activeElement;
    if (response.redirected) remember(response.url, "replaceState");
    patch(document.body, page.body, isRefresh && !isElsewhere);
    const keepsFocus = focused?.isConnected && !focused.closest("details:not([open]) form");
    if (focused) (keepsFocus ? focused : document.querySelector("main")).focus({ preventScroll: true });
    if (!isRefresh) for (const form of document.forms) form.reset();
    delete root.dataset.offline;
  } catch {
    if (!own.signal.aborted) warn("Airflow is not answering");
  } finally {
    if (loading === own) {
      loading = null;
      restsFrom = Date.now() + Math.min(5 * (Date.now() - started), 20000); // A slow page is asked for less often.
      delete root.dataset.busy;
    }
  }
}

async function go(address) {
  const isSamePage = new URL(address).pathname === new URL(shown).pathname && document.querySelector("textarea");
  remember(address, address === shown ? "replaceState" : "pushState");
  await show(address);
  if (!isSamePage) scrollTo(0, 0);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.href.startsWith(home)) {
    event.preventDefault();
    go(link.href);
  } else if (isFramed) {
    // One of Airflow's own pages goes to Airflow's router, or it would open Airflow inside this frame.
    event.preventDefault();
    parent.history.pushState(null, "", link.href);
    parent.dispatchEvent(new PopStateEvent("popstate"));
  }
});

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = new URLSearchParams(new FormData(form));
  if (form.method === "get") {
    const address = new URL(form.action);
    address.search = new URLSearchParams([...fields].filter(([, value]) => value));
    go(address.href);
  } else if (!("busy" in root.dataset)) {
    root.dataset.busy = "";
    show(event.submitter?.getAttribute("formaction") ?? form.action, { body: fields });
  }
});

addEventListener("change", (event) => event.target.matches("select") && event.target.form.requestSubmit());
addEventListener("keydown", (event) => {
  const summary = event.key === "Escape" && document.querySelector("details[name][open] summary");
  if (!summary) return;
  summary.click();
  summary.focus();
});

function keepUp() {
  if (!parent.location.pathname.startsWith(frameAt)) return; // Airflow is leaving this frame.
  if (wanted() !== shown) return show((shown = wanted()));
  const interval = document.querySelector("[data-live]") ? 2000 : 5000;
  // A refusal answers one click, and a refresh would take it away unread.
  const mayRefresh = !loading && !document.hidden && !document.querySelector("[data-still]");
  if (mayRefresh && Date.now() - restsFrom > interval) show(shown, { isRefresh: true });
}

if (wanted() !== shown) root.dataset.busy = "elsewhere";
addEventListener("DOMContentLoaded", () => {
  keepUp();
  setInterval(keepUp, 200);
});

if (isFramed) {
  const outer = parent.document.documentElement;
  const followTheme = () => (root.dataset.theme = outer.classList.contains("dark") ? "dark" : "light");
  followTheme();
  const watcher = new MutationObserver(followTheme);
  watcher.observe(outer, { attributeFilter: ["class"] });
  addEventListener("pagehide", () => watcher.disconnect());
  root.dataset.place = isTab ? "tab" : "nav";
}
