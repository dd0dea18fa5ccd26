// Conveniences only: every page works without them.

/**
 * A link's code is in its fragment, which never reaches the server by itself.
 * @param {HTMLInputElement} field
 */
function takeCode(field) {
  const code = location.hash.slice(1);
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  field.value = code;
  // Looking at an offer spends nothing. Signing in is left to the person.
  if (field.dataset.code === "send") return field.form?.submit();
  document.body.classList.add("has-code");
  field.form?.querySelector("button")?.focus();
}

/** @param {HTMLButtonElement} button */
function offerCopy(button) {
  const text = button.closest(".secret")?.querySelector("pre")?.textContent ?? "";
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

document.querySelectorAll("input[data-code]").forEach((field) => {
  takeCode(field);
  addEventListener("hashchange", () => takeCode(field));
});
document.querySelectorAll("button.copy").forEach(offerCopy);

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// So that reloading a page that shows a secret does not make another.
if (document.querySelector("[data-once]")) history.replaceState(null, "", location.href);
