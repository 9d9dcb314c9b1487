const OPENING = '<think>';
const CLOSING = '</think>';

/** Tells where an answer begins in a text that may open with its reasoning in tags. A tag may be split over chunks. */
export class ThinkTags {
  isThinking = false;
  private tail = '';

  /** Whether this next piece holds any of the answer. It need not be asked again once it does. */
  showsAnswer(piece: string): boolean {
    let text = this.tail + piece;
    for (;;) {
      if (this.isThinking) {
        const end = text.indexOf(CLOSING);
        this.tail = text.slice(1 - CLOSING.length);
        if (end === -1) return false;
        text = text.slice(end + CLOSING.length);
      }
      this.tail = text = text.trimStart();
      this.isThinking = text.startsWith(OPENING);
      if (!this.isThinking) return !OPENING.startsWith(text);
    }
  }
}
