type Child = Node | string | false | undefined;

/** Strings become text nodes, so names from a notebook are never read as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  if (className !== "") node.className = className;
  node.append(...children.filter((child) => child !== false && child !== undefined));
  return node;
}

export function button(className: string, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  const node = element("button", className, ...children);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

/** Puts new children in `parent`. If one had the focus, that goes to the one with its `data-key`, or the first. */
export function replaceKeepingFocus(parent: HTMLElement, children: Element[]): void {
  const focused = parent.contains(document.activeElement)
    ? (document.activeElement as HTMLElement)
    : undefined;
  parent.replaceChildren(...children);
  if (!focused) return;
  const keyed = keyedIn(parent);
  (keyed.find(({ dataset }) => dataset.key === focused.dataset.key) ?? keyed[0] ?? parent).focus({
    preventScroll: true,
  });
}

function keyedIn(parent: HTMLElement): HTMLElement[] {
  return [...parent.querySelectorAll<HTMLElement>("[data-key]")];
}

/** Makes `parent` one stop for Tab, within which the arrow keys, Home and End move among what has a `data-key`. */
export function moveByArrows(parent: HTMLElement): void {
  parent.tabIndex = 0;
  parent.addEventListener("focusin", ({ target }) => {
    if (target !== parent) parent.tabIndex = -1;
    else if (parent.matches(":focus-visible")) keyedIn(parent)[0]?.focus();
  });
  parent.addEventListener("focusout", () => {
    parent.tabIndex = 0;
  });
  parent.addEventListener("keydown", (event) => {
    const keyed = keyedIn(parent);
    const at = keyed.indexOf(event.target as HTMLElement);
    const to = {
      ArrowLeft: at - 1,
      ArrowUp: at - 1,
      ArrowRight: at + 1,
      ArrowDown: at + 1,
      Home: 0,
      End: keyed.length - 1,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    keyed[to]?.focus();
  });
}

/** Marks a button for the two functions above. */
export function withKey<Item extends HTMLElement>(key: string, item: Item): Item {
  item.dataset.key = key;
  item.tabIndex = -1;
  return item;
}

const OWN_KEYS = /^(Arrow\w+|Page\w+|Home|End|Enter|Escape| )$/;

/** Keeps a notebook's shortcuts, such as Enter and the arrows, from taking the keys of the controls in `item`. */
export function withOwnKeys<Item extends HTMLElement>(item: Item): Item {
  item.addEventListener("keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
    if (isPlain && OWN_KEYS.test(event.key)) event.stopPropagation();
  });
  return item;
}

export function simulatedTag(): HTMLElement {
  const tag = element("span", "wb-simulated", "SIMULATED");
  tag.title = "Kernels run on the CPU. Results are a GPU's; speed is not.";
  return tag;
}
