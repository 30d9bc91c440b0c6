// Round values for an axis. Chart.js counts from the first point, which gives 1, 21, 41.

/**
 * @param {number} min
 * @param {number} max
 * @param {number} most about how many there is room for
 */
export function linearTicks(min, max, most) {
  const least = (max - min) / most;
  if (!(least > 0 && Number.isFinite(least))) return [min];
  const unit = 10 ** Math.floor(Math.log10(least));
  const step = unit * ([1, 2, 2.5, 5].find((times) => unit * times >= least) ?? 10);
  const first = Math.ceil(min / step);
  const length = Math.floor(max / step) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

/** @type {typeof linearTicks} */
export function logTicks(min, max, most) {
  const decades = Math.log10(max / min);
  if (!(decades > 0.6 && Number.isFinite(decades))) return linearTicks(min, max, most);
  const digits = [
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
    [1, 3],
  ].find(({ length }) => length * decades <= most) ?? [1];
  const values = [];
  for (
    let power = Math.floor(Math.log10(min));
    10 ** power <= max;
    power += Math.ceil(decades / most)
  )
    values.push(...digits.map((digit) => digit * 10 ** power));
  return values.filter((value) => value >= min && value <= max);
}
