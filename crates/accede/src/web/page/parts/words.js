// Numbers, amounts and times as people read them.

/** An exact decimal, with its thousands set apart. */
export function amount(decimal, unit) {
  const [whole, fraction] = String(decimal).split(".");
  return (
    whole.replace(/\B(?=(\d{3})+$)/g, ",") +
    (fraction ? `.${fraction.padEnd(2, "0")}` : "") +
    (unit ? ` ${unit}` : "")
  );
}

export const count = (number, noun, plural = `${noun}s`) =>
  `${amount(number)} ${number === 1 ? noun : plural}`;

export const short = (commit) => commit.slice(0, 8);

export const clip = (text, most) =>
  text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;

/** Capitalises a message, unless it may begin with a name or a command. */
export const sentence = (text) =>
  text.replace(/^(?=(?:an?|the|this|there|it|if|or|no|only|for) )./, (first) => first.toUpperCase());

export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

export function since(time) {
  const elapsed = Date.now() - new Date(time);
  return elapsed < 90_000 ? "just now" : `${duration(elapsed)} ago`;
}

const formats = new Map();

/** `parts` are options of Intl.DateTimeFormat. Its narrow spaces would be marked as invisible characters. */
export function moment(time, parts = { dateStyle: "medium", timeStyle: "medium" }) {
  const key = JSON.stringify(parts);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(undefined, parts));
  return formats
    .get(key)
    .format(new Date(time))
    .replace(/\p{Z}/gu, " ")
    .replace(/\p{Cf}/gu, "");
}
