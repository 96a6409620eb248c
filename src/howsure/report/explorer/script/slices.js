// Long work is written as generators, and run a few milliseconds at a time so that the page never freezes.

/**
 * @template Result
 * @typedef {Generator<undefined, Result, void>} Work
 */

const SLICE_MS = 25;

/** Lets the browser handle input and paint. A timer would do, but for its least delay of 4 ms. */
function pause() {
  return new Promise((resume) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resume(port1.close());
    port2.postMessage(null);
  });
}

/** Does one piece of work at a time: the latest. */
export class Runner {
  /** @type {Work<unknown> | null} */
  #work = null;

  /** @param {() => Promise<void>} ready Awaited before each slice but the first. */
  constructor(ready) {
    this.ready = ready;
  }

  /** @param {Work<unknown>} work */
  async start(work) {
    this.#work = work;
    while (this.#work === work) {
      this.advance(SLICE_MS);
      await pause();
      await this.ready();
    }
  }

  /** @param {number} milliseconds */
  advance(milliseconds) {
    for (const end = performance.now() + milliseconds; this.#work && performance.now() < end; ) {
      if (this.#work.next().done) this.#work = null;
    }
  }
}
