// A click is lost if its button moves or is replaced between the press and the release, so changes wait for those.

export class Pointer {
  /** Null unless a control is being pressed. @type {(() => void)[] | null} */
  #waiting = null;

  constructor() {
    const press = (/** @type {MouseEvent} */ { target, button }) => {
      this.#release();
      const control = /** @type {Element} */ (target).closest?.("button, a, summary, .switch, [role=button]");
      if (control && button === 0) this.#waiting = [];
    };
    addEventListener("mousedown", press, true);
    // Before the click reaches its control, which so acts on what was typed.
    for (const type of ["click", "dragend", "contextmenu"]) addEventListener(type, () => this.#release(), true);
    addEventListener("mouseup", () => setTimeout(() => this.#release()), true);
    addEventListener("blur", () => this.#release());
  }

  #release() {
    const waiting = this.#waiting ?? [];
    this.#waiting = null;
    for (const action of waiting) action();
  }

  /** @param {() => void} action */
  whenReleased(action) {
    if (this.#waiting) this.#waiting.push(action);
    else action();
  }
}
