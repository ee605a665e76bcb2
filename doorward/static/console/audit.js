// Progress bars for verifying and exporting. Both work without this file.

const POLL_MS = 700;

// Asks until `show` says that the work has ended. A request that fails is tried again.
async function follow(url, show) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const answer = await fetch(url).catch(() => null);
    if (!answer || answer.status >= 500) continue;
    if (answer.redirected || !answer.ok || !(await show(answer))) return;
  }
}

for (const chain of document.querySelectorAll("[data-chain]")) {
  const isRunning = () => chain.firstElementChild.dataset.state === "running";
  if (!isRunning()) continue;
  follow(chain.dataset.chain, async (answer) => {
    const part = new DOMParser().parseFromString(await answer.text(), "text/html");
    part.querySelector("noscript")?.remove();
    chain.replaceChildren(part.body.firstElementChild);
    return isRunning();
  });
}

const exporter = document.querySelector("[data-export]");
exporter?.addEventListener("submit", () => {
  const [bar, said] = exporter.querySelectorAll("progress, small");
  const ticket = crypto.getRandomValues(new Uint32Array(2)).join("");
  exporter.elements.ticket.value = ticket;
  Object.assign(bar, { hidden: false, value: 0 });
  said.textContent = "";
  follow(`${exporter.dataset.export}?ticket=${ticket}`, async (answer) => {
    const { state, percent, result } = await answer.json();
    if (exporter.elements.ticket.value !== ticket) return false; // a later export has the bar
    Object.assign(bar, { hidden: state !== "running", value: percent });
    said.textContent = state === "interrupted" ? "The export did not finish." : result;
    return state === "running";
  });
});
