/** Names come from files and clusters, and must not move the cursor or start a line of their own. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

/** One line on stderr. */
export function tell(text: string): void {
  console.error(`evenkeel: ${printable(text)}`);
}

export function warn(text: string): void {
  tell(`warning: ${text}`);
}
