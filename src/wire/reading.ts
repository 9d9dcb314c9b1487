import { Billing } from './billing.ts';
import { isFailureReason } from './finish-reasons.ts';
import { count, shortText } from './json.ts';
import { withoutModelPrefix } from './providers.ts';
import { softwareNamedBy, type ServerTimes } from './server-reports.ts';
import { ThinkTags } from './think-tags.ts';
import type { Transcript } from './transcript.ts';
import { latestCount, type Usage } from './usage.ts';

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
  /** The length of its tool input, or -1 if it has no tool call. */
  toolChars = -1;
  /** The choice that its output belongs to. */
  outputChoice = 0;
  /** True from the first text on that is not reasoning in `<think>` tags. */
  hasAnswerBegun = false;
  /** True once reasoning has come signed or encrypted, which it does even where none of its text is sent. */
  hasSealedReasoning = false;

  id?: string;
  model?: string;
  usage?: Usage;
  readonly billing = new Billing();
  /** The server's software, if that is one which people run themselves. */
  software?: string;
  serverTimes?: ServerTimes;
  /** An error that came as data, where the client throws nothing. */
  error: unknown = undefined;
  finished = false;
  /** By choice index. */
  readonly finishReasons: (string | undefined)[] = [];
  /** True once the model has asked the app to run a tool, in a format whose finish does not say so. */
  awaitsTool = false;
  /** The same for a shell command, which the provider may yet run itself. */
  awaitsShell = false;
  /** True if the provider goes on after this response, and gives its usage to whoever retrieves it. */
  isBackground = false;
  transcript?: Transcript;
  private choiceCount = 1;
  private highestChoice = 0;
  private thinkTags?: ThinkTags;
  private requestedModel?: string;
  private lastNamedModel: unknown = undefined;
  private lastFingerprint: unknown = undefined;
  private lastTier: unknown = undefined;

  get hasSeveralChoices(): boolean {
    return this.highestChoice > 0;
  }

  /** True if each choice that came has a reason, even where a server sent fewer than were asked for. */
  get hasFinishedAllSeen(): boolean {
    return this.finishReasons.filter(Boolean).length > this.highestChoice;
  }

  expect(choiceCount: number | undefined, transcript: Transcript | undefined, model?: string): void {
    this.requestedModel = model;
    this.choiceCount = choiceCount ?? 1;
    this.transcript = transcript;
  }

  beginChunk(): void {
    this.isOutput = false;
    this.text = '';
    this.firstChoiceText = '';
    this.reasoning = '';
    this.toolChars = -1;
    this.outputChoice = 0;
  }

  /** Takes the current chunk from a reading that has just read the same one. */
  mirror(other: Reading): void {
    this.isOutput = other.isOutput;
    this.text = other.text;
    this.firstChoiceText = other.firstChoiceText;
    this.hasAnswerBegun = other.hasAnswerBegun;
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

  /**
   * Keeps the first id and the latest model, since a router may name the model that it chose only in a late frame.
   * A frame that repeats the requested name does not replace a model that is already known.
   */
  identify(id: unknown, model: unknown): void {
    this.id ??= shortText(id);
    if (model === this.lastNamedModel) return;
    this.lastNamedModel = model;
    const named = shortText(model);
    if (named !== undefined && (this.model === undefined || named !== this.requestedModel))
      this.model = withoutModelPrefix(named);
  }

  /** OpenAI's format repeats both in every frame, so each is parsed only when it changes. */
  noteFingerprintAndTier(fingerprint: unknown, serviceTier: unknown): void {
    if (fingerprint !== this.lastFingerprint) this.software ??= softwareNamedBy((this.lastFingerprint = fingerprint));
    if (serviceTier !== this.lastTier) this.billing.served('service_tier', (this.lastTier = serviceTier));
  }

  addText(text: unknown, choice: number = 0): void {
    if (typeof text !== 'string' || text === '') return;
    this.noteOutput(choice);
    this.text += text;
    if (choice === 0) this.firstChoiceText += text;
    if (!this.hasAnswerBegun && (choice === 0 || !this.thinkTags?.isThinking))
      this.hasAnswerBegun = (this.thinkTags ??= new ThinkTags()).showsAnswer(text);
    this.transcript?.addText(choice, 'text', text);
  }

  addReasoning(text: unknown, choice: number = 0): void {
    if (typeof text !== 'string' || text === '') return;
    this.noteOutput(choice);
    this.reasoning += text;
    this.transcript?.addText(choice, 'reasoning', text);
  }

  noteOutput(choice: number): void {
    if (!this.isOutput) this.outputChoice = choice;
    this.isOutput = true;
  }

  /** A whole tool call, or with a `key`, one delta of it. */
  addToolCall(key: unknown, id: unknown, toolName: unknown, input: unknown, choice: number = 0): void {
    this.noteOutput(choice);
    this.toolChars = Math.max(0, this.toolChars) + (typeof input === 'string' ? input.length : 0);
    this.transcript?.addToolCall(choice, key, id, toolName, input);
  }

  /** The response has finished once each choice that was asked for has a reason. */
  finishChoice(reason: unknown, choice: number = 0): void {
    const given = shortText(reason);
    if (given === undefined) return;
    this.finishReasons[choice] = given;
    this.failIfSaid(given);
    this.finished ||= this.finishReasons.filter(Boolean).length >= this.choiceCount;
  }

  failIfSaid(reason: unknown): void {
    if (isFailureReason(reason)) this.error ??= { code: reason };
  }

  /** Usage is a running total, so the latest stands. But 0 is how servers and adapters say "unknown". */
  setUsage(usage: Usage): void {
    const before = this.usage;
    if (!usage.input && !usage.output) return;
    if (!before) return void (this.usage = usage.input === 0 ? { ...usage, input: undefined } : usage);
    this.usage = {
      input: usage.input || before.input,
      output: latestCount(usage.output, before.output),
      cacheRead: latestCount(usage.cacheRead, before.cacheRead),
      cacheWrite: latestCount(usage.cacheWrite, before.cacheWrite),
      reasoning: latestCount(usage.reasoning, before.reasoning),
      pricedUnits: usage.pricedUnits ?? before.pricedUnits,
    };
  }
}
