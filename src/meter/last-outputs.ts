/** When each choice last gave output. Choices take turns, and the time from one to another is no gap. */
export class LastOutputs {
  private firstChoiceAt = NaN;
  private others?: number[];

  /** Notes an output, and gives the time since that choice's last one, or NaN. */
  gapAt(at: number, choice: number): number {
    const lastAt = choice === 0 ? this.firstChoiceAt : (this.others?.[choice] ?? NaN);
    if (choice === 0) this.firstChoiceAt = at;
    else (this.others ??= [])[choice] = at;
    return at - lastAt;
  }
}
