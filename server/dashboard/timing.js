/**
 * @param {number} milliseconds
 * @param {AbortSignal} [signal]
 */
export async function sleep(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}

/** Settles once the tab is in view. A hidden tab gets no frames. */
export const nextFrame = () => new Promise(requestAnimationFrame);

/**
 * Gives a function that runs `task` soon after any call, one run at a time and with a rest between.
 * @param {() => unknown} task
 * @param {number} rest in milliseconds
 * @param {AbortSignal} [signal]
 */
export function throttle(task, rest, signal) {
  let wanted = false;
  let running = false;
  async function run() {
    running = true;
    try {
      while (wanted) {
        await nextFrame();
        if (signal?.aborted) return;
        wanted = false;
        await task();
        await sleep(rest);
      }
    } finally {
      running = false;
    }
  }
  return () => {
    wanted = true;
    if (!running) run();
  };
}
