// Modal dialogs. The browser's own keep the focus inside, close on Escape and give the focus back.

import { button, h, newId } from "./dom.js";
import { form, submit } from "./states.js";

/** `content(close)` gives the body. Resolves to what `close` is given, or null if dismissed. */
export function dialog(title, content, kind = "") {
  return new Promise((resolve) => {
    const id = newId();
    const close = (value = null) => {
      node.close();
      node.remove();
      resolve(value);
    };
    // A write that has been sent cannot be taken back, so its dialog waits for the answer.
    const oncancel = (event) => isBusy(node) && event.preventDefault();
    const attributes = { "aria-labelledby": id, oncancel, onclose: () => close() };
    const node = h(`dialog${kind}`, attributes, h("h2", { id }, title), content(close));
    document.body.append(node);
    node.showModal();
  });
}

const isBusy = (node) => node.querySelector("form[aria-busy]") !== null;

/** Ask, then do `act`. A refusal is shown in the dialog. Resolves to null if it was not done. */
export function ask({ title, body, action, act, danger = false, kind }) {
  const content = (close) => {
    const dismiss = () => isBusy(cancel.closest("dialog")) || close();
    const cancel = button("Cancel", dismiss, "", { autofocus: danger });
    const buttons = [cancel, submit(action, danger ? ".primary.danger" : ".primary")];
    return form(body, buttons, async () => close((await act()) ?? true));
  };
  return dialog(title, content, kind);
}

export function closeDialogs() {
  for (const node of document.querySelectorAll("dialog")) node.close();
}
