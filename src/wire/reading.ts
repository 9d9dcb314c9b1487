import { count, shortText } from './json.ts';
import type { Transcript } from './transcript.ts';
import type { Usage } from './usage.ts';

const MAX_CHOICES = 128;

/** What a wire reader has learnt of a response. One object serves a whole stream, so a chunk allocates nothing. */
export class Reading {
  /** Whether the current chunk carries text, reasoning, a tool call, a refusal or media. */
  isOutput = false;
  /** The current chunk's visible text. */
  text = '';
  /** The part of it that is the first choice's. Choices take turns, so only one of them reads as a text. */
  firstChoiceText = '';
  /** The current chunk's reasoning. */
  reasoning = '';

  id?: string;
  model?: string;
  serviceTier?: string;
  usage?: Usage;
  /** What the provider says that it charged. */
  billedUsd?: number;
  /** An error that came as data, where the client throws nothing. */
  error: unknown = undefined;
  finished = false;
  /** By choice index. */
  readonly finishReasons: (string | undefined)[] = [];
  showsReasoning = false;
  /** True if the provider goes on after this response, and gives its usage to whoever retrieves it. */
  isBackground = false;
  transcript?: Transcript;
  private choiceCount = 1;
  private highestChoice = 0;

  /** True if each choice that came has a reason, even where a server sent fewer than were asked for. */
  get hasFinishedAllSeen(): boolean {
    return this.finishReasons.filter(Boolean).length > this.highestChoice;
  }

  expect(choiceCount: number | undefined, transcript: Transcript | undefined): void {
    this.choiceCount = choiceCount ?? 1;
    this.transcript = transcript;
  }

  beginChunk(): void {
    this.isOutput = false;
    this.text = '';
    this.firstChoiceText = '';
    this.reasoning = '';
  }

  /** Takes the current chunk from a reading that has just read the same one. */
  mirror(other: Reading): void {
    this.isOutput = other.isOutput;
    this.text = other.text;
    this.firstChoiceText = other.firstChoiceText;
    this.showsReasoning = other.showsReasoning;
    this.finished = other.finished;
    this.error = other.error;
  }

  /** Notes a choice, and gives its index. */
  choice(index: unknown): number {
    if (index === 0) return 0;
    const choice = Math.min(count(index) ?? 0, MAX_CHOICES - 1);
    this.highestChoice = Math.max(this.highestChoice, choice);
    return choice;
  }

  /** The first value that is not empty stands. */
  identify(id: unknown, model: unknown): void {
    this.id ??= shortText(id);
    this.model ??= shortText(model);
  }

  addText(text: unknown, choice: number = 0): void {
    if (typeof text !== 'string' || text === '') return;
    this.isOutput = true;
    this.text += text;
    if (choice === 0) this.firstChoiceText += text;
    this.transcript?.addText(choice, 'text', text);
  }

  addReasoning(text: unknown, choice: number = 0): void {
    if (typeof text !== 'string' || text === '') return;
    this.isOutput = true;
    this.reasoning += text;
    this.showsReasoning = true;
    this.transcript?.addText(choice, 'reasoning', text);
  }

  /** A whole tool call, or with a `key`, one delta of it. */
  addToolCall(key: unknown, id: unknown, toolName: unknown, input: unknown, choice: number = 0): void {
    this.isOutput = true;
    this.transcript?.addToolCall(choice, key, id, toolName, input);
  }

  /** The response has finished once each choice that was asked for has a reason. */
  finishChoice(reason: unknown, choice: number = 0): void {
    const given = shortText(reason);
    if (given === undefined) return;
    this.finishReasons[choice] = given;
    this.finished ||= this.finishReasons.filter(Boolean).length >= this.choiceCount;
  }

  /** Usage is a running total, so the latest stands. All zeros is how servers and adapters say "unknown". */
  setUsage(usage: Usage): void {
    if (usage.input || usage.output) this.usage = usage;
  }
}
