// Taking one person's files by drop, paste or choice: a picture, crops, a zip or a clip.

import { button, h, named } from "../base/dom.js";
import { count } from "../base/format.js";
import { canvasOf, drawBox } from "./box.js";
import { spread } from "./frames.js";

const PREVIEWS = 5;
const LITTER = /^(\.|(thumbs\.db|desktop\.ini)$)/i;
/** frame2 comes before frame10. Any other order would ruin a walking cycle. */
const NATURAL = new Intl.Collator("en", { numeric: true });

/** An upload is {files, box, bitmaps}. `bitmaps` has those of a few that this browser can draw. */
async function uploadOf(files) {
  const draw = (file) => createImageBitmap(file).catch(() => null);
  const bitmaps = (await Promise.all(spread(files, PREVIEWS).map(draw))).filter(Boolean);
  return { files, box: null, bitmaps };
}

const isOnePicture = ({ files, bitmaps }) => files.length === 1 && bitmaps.length === 1;

/** The form fields that send an upload. */
export const uploadFields = ({ files, box }) => ({ files, box: box?.join(",") });

/** Call `chosen(upload)` for files that are dropped on `target`, pasted, or chosen in the zone. */
export function picker({ target, signal, chosen }) {
  let latest = 0;
  async function take(given) {
    const turn = ++latest;
    const files = (await given).filter(({ name }) => !LITTER.test(name));
    if (!files.length) return;
    const upload = await uploadOf(files.sort((a, b) => NATURAL.compare(a.name, b.name)));
    if (turn !== latest || signal.aborted) return;
    const [picture] = upload.bitmaps;
    // A crop of a person is tall. Anything else is taken for a whole scene.
    const isScene = isOnePicture(upload) && picture.height < 1.4 * picture.width;
    const drawn = isScene ? await drawBox(picture) : {};
    if (drawn) chosen({ ...upload, ...drawn });
  }

  const input = h("input", { type: "file", multiple: true, hidden: true });
  input.onchange = () => {
    take([...input.files]);
    input.value = ""; // so that the same file can be chosen again
  };
  const zone = h(
    "div.drop",
    h("span", "Drop or paste a picture, crops, a zip or a clip"),
    h(
      "div.actions",
      button("Choose files", () => input.click(), ".small"),
    ),
    input,
  );
  const over = (is) => () => zone.classList.toggle("over", is);
  target.addEventListener("dragover", over(true), { signal });
  target.addEventListener("dragleave", over(false), { signal });
  target.addEventListener("drop", over(false), { signal });
  const isFree = () => !document.querySelector("dialog");
  const dropped = ({ dataTransfer }) => isFree() && take(filesOf(dataTransfer));
  const pasted = ({ clipboardData }) => isFree() && take([...clipboardData.files]);
  target.addEventListener("drop", dropped, { signal });
  document.addEventListener("paste", pasted, { signal });
  return zone;
}

/** A dropped folder stands for the files in it. */
async function filesOf({ files, items }) {
  const folder =
    files.length === 1 ? [...items].find(({ kind }) => kind === "file")?.webkitGetAsEntry() : null;
  if (!folder?.isDirectory) return [...files];
  const reader = folder.createReader();
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  const entries = [];
  for (let some = await next(); some.length; some = await next()) entries.push(...some);
  const read = (entry) => new Promise((resolve, reject) => entry.file(resolve, reject));
  return Promise.all(entries.filter(({ isFile }) => isFile).map(read));
}

export function uploadStrip({ bitmaps, box }) {
  if (!bitmaps.length) return h("div.strip", h("span.blank", "No preview for this kind of file"));
  const canvases = bitmaps.map((bitmap) => canvasOf(bitmap, box, 512));
  return h("div.strip", { role: "img", "aria-label": "The chosen pictures" }, canvases);
}

/** What was chosen, and a way to box it if it is one picture. */
export function uploadPreview(upload, chosen) {
  const { files, box, bitmaps } = upload;
  const [first, last] = [files[0], files.at(-1)].map(({ name }) => named(name));
  const caption =
    files.length > 1 ? [count(files.length, "file"), ": ", first, " to ", last] : first;
  async function redraw() {
    const drawn = await drawBox(bitmaps[0], box);
    if (!drawn) return;
    const holder = node.parentNode;
    chosen({ ...upload, ...drawn });
    holder.querySelector(".preview button").focus();
  }
  const node = h(
    "div.preview",
    uploadStrip(upload),
    h(
      "div.caption",
      h("span.quiet", caption),
      isOnePicture(upload) && button(box ? "Change the box" : "Draw a box", redraw, ".small"),
    ),
  );
  return node;
}
