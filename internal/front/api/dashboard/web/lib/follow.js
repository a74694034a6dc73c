// An element marked data-follow keeps its end in view as it grows, but only while the reader is there.

const slackPx = 4;

/** Where each was left. One that is still there has only been resized, as by a keyboard. @type {WeakMap<Element, string>} */
const pinned = new WeakMap();

/** @param {Element} element */
const position = (element) => `${element.scrollTop} of ${element.scrollHeight}`;

/** @param {Element} element */
const atEnd = (element) => element.scrollHeight - element.scrollTop - element.clientHeight <= slackPx || pinned.get(element) === position(element);

/** @param {Element} root @param {() => void} change */
export function following(root, change) {
  const all = () => [...root.querySelectorAll("[data-follow]")];
  const left = new Set(all().filter((element) => !atEnd(element)));
  change();
  for (const element of all().filter((each) => !left.has(each))) {
    element.scrollTop = element.scrollHeight;
    pinned.set(element, position(element));
  }
}
