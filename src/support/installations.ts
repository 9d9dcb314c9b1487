import { guarded } from './log.ts';

export type Undo = () => void;

/** Changes to the process that are made and undone together. */
export class Installations {
  isOn = false;
  private readonly installers: (() => Undo)[] = [];
  private readonly undos: Undo[] = [];

  /** Runs `install` now if this is on, and again each time that it is switched on. */
  add(install: () => Undo): void {
    this.installers.push(install);
    if (this.isOn) this.undos.push(install());
  }

  switchOn(): void {
    if (this.isOn) return;
    this.isOn = true;
    for (const install of this.installers.slice()) this.undos.push(install());
  }

  switchOff(): void {
    this.isOn = false;
    for (const undo of this.undos.splice(0).toReversed()) guarded('undoing a patch', undo);
  }
}
