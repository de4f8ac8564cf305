export const RATE = 10; // ticks a second

/** As 1:15.5 */
export function clock(tick) {
  const seconds = ((tick % (60 * RATE)) / RATE).toFixed(1);
  return `${Math.floor(tick / (60 * RATE))}:${seconds.padStart(4, "0")}`;
}

/** The nearest tick, or the first for what is no number. */
export const tickOf = (seconds) => Math.round(seconds * RATE) || 0;
