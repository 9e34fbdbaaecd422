// Signing in with an API key.

import { Problem, call, useKey } from "../base/api.js";
import { field, h } from "../base/dom.js";
import { allows } from "../base/places.js";
import { failure, form, submit } from "../base/states.js";

const UNKNOWN = "That key is not known here, or has been revoked.";

export function signInPage(reason, signedIn) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const earlier = reason ? failure(new Problem(reason)) : null;
  async function send() {
    earlier?.remove();
    const secret = input.value.trim();
    if (!/^[ -~]+$/.test(secret)) throw new Problem(UNKNOWN); // no header could carry it
    const key = await call("GET", "keys/me", { key: secret }).catch((error) => {
      throw error.status === 401 ? new Problem(UNKNOWN) : error;
    });
    if (!allows(key, "search") && !allows(key, "enrol")) {
      throw new Problem("The console needs a key with the role search, enrol or admin.");
    }
    useKey(secret);
    signedIn();
  }
  const hint =
    "The server says where its admin key is when it starts. This tab alone keeps the key.";
  return h(
    "main.signin",
    h(
      "div.card.stack",
      h("img", { src: "console/icon.svg", alt: "" }),
      h("h1", "Sign in to Resight"),
      h("p.quiet", "Find where else a person appears, by clothing and build."),
      earlier,
      form(field("API key", input, hint), submit("Sign in"), send),
    ),
    h("a", { href: "docs" }, "API reference"),
  );
}
