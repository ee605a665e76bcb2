// Inspects the message as it is typed. Without this script the form posts as usual.

const form = document.getElementById("trial-form");
const [outcome, said, fault] = ["trial", "trial-said", "trial-fault"].map((id) => document.getElementById(id));
const PAUSE_MS = 150;
let timer, running;

async function inspect() {
  running?.abort();
  const { signal } = (running = new AbortController());
  try {
    const response = await fetch(form.action, {
      method: "POST",
      body: new FormData(form),
      headers: { "Doorward-Live": "1" },
      redirect: "error", // to the sign-in page
      signal,
    });
    if (!response.ok) throw new Error(response.statusText);
    outcome.innerHTML = await response.text();
    said.textContent = outcome.querySelector("[data-verdict]").textContent;
    fault.hidden = true;
  } catch {
    if (signal.aborted) return;
    // An older verdict must not stand beside a newer message.
    outcome.replaceChildren();
    fault.hidden = false;
  }
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(inspect, PAUSE_MS);
});

for (const button of form.querySelectorAll("[data-text]")) {
  button.addEventListener("click", (event) => {
    event.preventDefault();
    form.elements.message.value = button.dataset.text;
    inspect();
  });
}
