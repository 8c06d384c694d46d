// This runs each time another view opens. Streamlit would keep the last one's scroll position.
document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);

// The second half of a double click would land on whichever button took the first one's place:
// Resume after Cancel, or the next section's Remove.
window.ignoreSecondClick ??= (event) => {
  const replaced = ".st-key-plan, .st-key-quick-answer, .st-key-cancel, .st-key-retry, [class*=st-key-icon-remove-]";
  if (event.detail > 1 && event.target.closest(replaced)) event.stopPropagation();
};
window.addEventListener("click", window.ignoreSecondClick, true);

// A field sends its text only when it is left, so a reload would lose it. Ctrl+Enter sends it too.
window.sendAtPause ??= ({ target, isComposing }) => {
  clearTimeout(target.pause);
  // An outline would refuse a title that is being typed anew.
  const kept = `[class*=st-key-unsent-]${target.value?.trim() ? ", [class*=st-key-outline-]" : ""}`;
  if (isComposing || !target.matches(`:is(${kept}) :is(textarea, [type=text]):not([role])`)) return;
  const keys = { key: "Enter", keyCode: 13, ctrlKey: true, bubbles: true };
  target.pause = setTimeout(() => target.dispatchEvent(new KeyboardEvent("keydown", keys)), 400);
};
for (const kind of ["input", "compositionend"]) window.addEventListener(kind, window.sendAtPause, true);

window.uiFrame ??= (() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const chips = (zone) => all("[data-testid=stFileChip]", zone).length;
  const ZONE = "[data-testid=stFileUploaderDropzone]";

  // Streamlit tells the server of a file only once it has arrived, and shows it only after a pause.
  for (const kind of ["change", "drop"]) {
    addEventListener(kind, ({ target, dataTransfer }) => {
      const zone = target.closest?.(ZONE);
      if (zone) zone.expected = chips(zone) + (dataTransfer ?? target).files.length;
    }, true);
  }
  const holdsFiles = (zone) =>
    chips(zone) < zone.expected || zone.querySelector("[aria-invalid], [aria-label^='Cancel upload']");

  addEventListener("click", (event) => {
    const inside = (selector) => event.target.closest?.(selector);
    if (inside(".st-key-plan, .st-key-quick-answer") && all(ZONE).some(holdsFiles)) event.stopPropagation();
    if (inside("[data-testid=stFileChipDeleteBtn]")) inside(ZONE).expected = 0;
    // On a phone the sidebar covers the page that it has just opened.
    if (innerWidth < 768 && inside("[data-testid=stSidebar] .stButton")) {
      setTimeout(() => all("[data-testid=stSidebarCollapseButton] button")[0]?.click());
    }
  }, true);

  // A choice that was just made gives the download button another file, so its click waits for that.
  const pause = () => new Promise((done) => setTimeout(done, 100));
  let saving = null;
  addEventListener("click", async (event) => {
    const SAVE = "[data-testid=stDownloadButton] button";
    if (saving === "now" || !event.target.closest?.(SAVE)) return;
    event.stopPropagation();
    if (saving) return;
    saving = "soon";
    const isIdle = () => all("[data-test-script-state=notRunning]").length;
    for (let calm = 0; calm < 3; calm = isIdle() ? calm + 1 : 0) await pause();
    saving = "now";
    all(SAVE)[0]?.click();
    saving = null;
  }, true);

  // On a phone the text starts below an error, and ends above a change's bar or a citation's card.
  function makeRoom() {
    const sheets = innerWidth <= 640 ? all(".st-key-dock, .dr-card:popover-open") : [];
    const height = Math.max(0, ...sheets.map((sheet) => sheet.offsetHeight));
    document.documentElement.style.setProperty("--ui-sheet", `${height}px`);
    const banner = all(".st-key-problem")[0]?.parentElement.offsetHeight ?? 0;
    document.documentElement.style.setProperty("--ui-banner", `${banner}px`);
  }
  const sheetSizes = new ResizeObserver(makeRoom);
  let pressed = null;
  addEventListener("click", ({ target }) => (pressed = target.closest?.(".dr-cite [popovertarget]")), true);
  addEventListener("toggle", ({ target, newState }) => {
    if (!target.matches(".dr-card")) return;
    makeRoom();
    if (newState === "open" && innerWidth <= 640) pressed?.scrollIntoView({ block: "nearest" });
  }, true);

  const ROWS = ["recent", "listed", "offer", "answer", "outlined", "attached"].map((row) => `[class*=st-key-${row}-]`).join();
  const FIELDS = "[data-testid=stSelectbox], [data-testid=stFileUploader]";
  const OTHERS_TEXT = ".ui, .dr-report, textarea, style, script";

  // A title can't be a button's label, but it can be part of its name. Two rows may share one.
  function nameRows() {
    const seen = new Map();
    for (const row of all(ROWS)) {
      const title = row.querySelector(".ui-title, .ui-recent, .ui-number")?.textContent.trim();
      const same = row.className.match(/st-key-[a-z]+/)[0] + title, count = (seen.get(same) ?? 0) + 1;
      seen.set(same, count);
      // History lists the sidebar's reports again.
      const list = row.matches("[class*=st-key-recent-]") ? ` – ${row.querySelector(".ui-recent")?.dataset.list}` : "";
      for (const control of all("button:has(p), label:has([role=switch])", row)) {
        const named = control.querySelector("[role=switch]") ?? control;
        named.ariaLabel = `${control.querySelector("p")?.textContent}: ${title}${count > 1 ? ` (${count})` : ""}${list}`;
      }
    }
  }

  // Streamlit's own words can't be set, and it gives the buttons of every field the same names.
  function nameControls() {
    for (const control of all(`[aria-label], ${ZONE} button`)) {
      if (control.closest(OTHERS_TEXT)) continue;
      if (control.ariaLabel !== control.ours) control.theirs = control.ariaLabel ?? "Upload";
      const { theirs } = control;
      const known = Object.keys(uiWords).find((w) => w === theirs || (w.endsWith(" ") && theirs.startsWith(w)));
      if (!known) continue;
      const field = known === theirs && control.closest(FIELDS)?.querySelector("label p")?.textContent;
      control.ariaLabel = control.ours = uiWords[known] + (field ? `: ${field}` : theirs.slice(known.length));
    }
  }

  function translate(node) {
    const texts = document.createNodeIterator(node, NodeFilter.SHOW_TEXT);
    for (let text; (text = texts.nextNode()); ) {
      if (text.data !== text.ours) text.theirs = text.data;
      const known = Object.hasOwn(uiWords, text.theirs) && !text.parentElement?.closest(OTHERS_TEXT);
      if (known) text.data = text.ours = uiWords[text.theirs];
    }
  }

  // Streamlit's sanitiser removes MathML, so a formula arrives as data, with its source showing.
  function mathml({ tag, text, attributes, children }) {
    const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(text, ...children.map(mathml));
    return element;
  }
  function typeset() {
    for (const formula of all(".dr-report [data-mathml]")) {
      formula.replaceChildren(mathml(JSON.parse(decodeURIComponent(formula.dataset.mathml))));
      delete formula.dataset.mathml;
    }
  }

  function reword(nodes) {
    typeset();
    nodes.forEach(translate);
    nameControls();
    nameRows();
    for (const sheet of all(".st-key-dock, .st-key-problem")) sheetSizes.observe(sheet);
  }
  new MutationObserver((changes) => reword(changes.flatMap((change) => [...change.addedNodes])))
    .observe(document.body, { childList: true, characterData: true, subtree: true });
  return { reword };
})();
uiFrame.reword([document.body]);
