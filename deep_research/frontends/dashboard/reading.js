// This moves the focus and the scroll position on the reading page. It never changes the report.
window.readingPage ??= (() => {
  const find = (selector) => document.querySelector(selector);
  const frame = () => new Promise(requestAnimationFrame);

  async function reveal(element) {
    const panel = element.closest("[data-testid=stTabPanel]");
    if (panel && !element.checkVisibility()) {
      const panels = [...panel.parentElement.querySelectorAll(":scope > [data-testid=stTabPanel]")];
      panel.parentElement.querySelectorAll("[role=tab]")[panels.indexOf(panel)].click();
    }
    await frame();
    await frame();
    element.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
  }

  async function go({ go: selector, press }) {
    const target = find(selector);
    if (!target) return;
    for (const float of document.querySelectorAll(".ui-float")) float.hidePopover();
    await reveal(target);
    target.focus({ preventScroll: true });
    if (press !== undefined) target.click();
  }

  // Return each doubtful sentence's mark, or its first citation if its sources disagree.
  function doubts() {
    const claim = (mark) => mark?.getAttribute("popovertarget")?.split("-", 3).join();
    return [...document.querySelectorAll(".st-key-article :is(.dr-flag, .dr-disputed):not(figure *)")]
      .filter((mark, n, all) => !claim(mark) || claim(mark) !== claim(all[n - 1]));
  }

  function step(by) {
    const marks = doubts(), stepper = find("#ui-stepper"), last = find(".ui-here");
    if (!marks.length) return stepper.hidePopover();
    const place = (last ? marks.indexOf(last) + by + marks.length : 0) % marks.length;
    const mark = marks[place], card = mark.popoverTargetElement;
    last?.classList.remove("ui-here");
    mark.classList.add("ui-here");
    stepper.querySelector("strong").textContent = `${place + 1} / ${marks.length}`;
    stepper.querySelector("span").textContent = card
      ? [...card.querySelectorAll(".dr-reason")].at(-1).textContent
      : `${mark.textContent} ${mark.title}`;
    const focused = stepper.contains(document.activeElement) ? document.activeElement : stepper.querySelector("[data-step='1']");
    stepper.showPopover();
    // Going to the report's tab takes the focus along.
    reveal(mark).then(() => focused.focus({ preventScroll: true }));
  }

  // A closed stepper would leave the focus on nothing.
  addEventListener("beforetoggle", ({ target, newState }) => {
    if (target.id !== "ui-stepper" || newState !== "closed" || !target.contains(document.activeElement)) return;
    find(".st-key-tools [data-step]")?.focus({ preventScroll: true });
  }, true);

  addEventListener("click", ({ target }) => {
    const { dataset } = target.closest?.(".ui button") ?? {};
    if (dataset?.step) step(Number(dataset.step));
    if (dataset?.go) go(dataset);
  });
  // The second half of a double click on Undo would undo the undoing, or be refused as late.
  addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(".st-key-view:has(.st-key-toolbar) .stButton")) event.stopPropagation();
  }, true);
  addEventListener("keydown", ({ key }) => key === "Escape" && find("#ui-stepper")?.hidePopover());

  // A tool takes the focus when it opens, and gives it back to its section's menu.
  let field = null, menu = null, formats = null;
  new MutationObserver(() => {
    // Streamlit puts a popover's choices at the end of the page, a whole report away by Tab.
    const first = find("[data-testid=stPopoverBody] :is([class*=st-key-format-], [class*=st-key-rewrite-as-]) button");
    if (first && !formats) frame().then(() => first.focus({ preventScroll: true }));
    formats = first;

    const open = find(".st-key-tool textarea");
    if (open === field) return;
    field = open;
    if (!open) return document.activeElement === document.body && menu?.focus({ preventScroll: true });
    menu = open.closest("[class*=st-key-section-]").querySelector("button");
    find("#ui-stepper")?.hidePopover();
    const start = find(".st-key-tool [class*=add-title] input") ?? open;
    reveal(open.closest(".st-key-tool")).then(() => start.focus({ preventScroll: true }));
  }).observe(document.body, { childList: true, subtree: true });
  return true;
})();

// Tab goes on from the title, and so comes to the tools before the sidebar.
if (!document.activeElement.matches("input, textarea")) {
  const title = document.querySelector(".st-key-view h1");
  title?.setAttribute("tabindex", "-1");
  title?.focus({ preventScroll: true });
}
