// @ts-check
// Filters, keys and the theme switch. The page reads well without them.
(() => {
  const root = document.documentElement;
  root.classList.add("js");

  /** @param {string} selector */
  const all = (selector) => /** @type {HTMLElement[]} */ (Array.from(document.querySelectorAll(selector)));
  const findings = /** @type {HTMLDetailsElement[]} */ (all(".finding"));
  const search = /** @type {HTMLInputElement | undefined} */ (all("#search")[0]);

  /** @param {Element | undefined} chip */
  const pressed = (chip) => chip?.getAttribute("aria-pressed") !== "false";

  function filter() {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/);
    const severities = all(".chip").filter(pressed).map((chip) => chip.dataset.severity);
    for (const finding of findings) {
      const text = (finding.textContent ?? "").toLowerCase();
      const wanted = severities.includes(finding.dataset.severity) && words.every((word) => text.includes(word) || word === `area:${finding.dataset.area}`);
      finding.hidden = !wanted || ("known" in finding.dataset && !pressed(all("#known")[0]));
    }
    for (const layer of all(".layer")) layer.hidden = !layer.querySelector(".finding:not([hidden])");
    const shown = findings.filter((finding) => !finding.hidden).length;
    for (const output of all("#shown")) output.textContent = `${shown} of ${findings.length} shown`;
  }

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  }

  /** @param {number} step */
  function move(step) {
    const shown = findings.filter((finding) => !finding.hidden);
    const at = shown.findIndex((finding) => finding.contains(document.activeElement));
    shown[Math.max(0, Math.min(shown.length - 1, at + step))]?.querySelector("summary")?.focus();
  }

  /** @param {boolean} open */
  function openAll(open) {
    for (const finding of findings) finding.open = open;
  }

  /** @param {string | undefined} area */
  function showArea(area) {
    if (search) search.value = `area:${area}`;
    for (const chip of all(".chip")) chip.setAttribute("aria-pressed", "true");
    filter();
    for (const finding of findings) finding.open ||= !finding.hidden;
  }

  /** @param {HTMLElement} button */
  async function copy(button) {
    const code = /** @type {Element} */ (button.previousElementSibling);
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    "/": () => search?.focus(),
    j: () => move(1),
    k: () => move(-1),
    e: () => openAll(findings.some((finding) => !finding.open)),
    t: switchTheme,
  };

  document.addEventListener("keydown", (event) => {
    const action = keys[event.key];
    if (search && event.target === search) {
      if (event.key === "Enter") move(1);
    } else if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  });
  for (const chip of all(".chip")) {
    chip.addEventListener("click", () => {
      chip.setAttribute("aria-pressed", String(!pressed(chip)));
      filter();
    });
  }
  for (const button of all(".copy")) button.addEventListener("click", () => copy(button));
  for (const button of all(".unfold")) button.addEventListener("click", () => button.remove());
  for (const cell of all(".matrix a")) cell.addEventListener("click", () => showArea(cell.dataset.area));
  all("#theme")[0].addEventListener("click", switchTheme);
  search?.addEventListener("input", filter);
  addEventListener("beforeprint", () => openAll(true));
  for (const finding of findings) finding.open ||= location.hash === `#${finding.id}`;
  filter();
})();
