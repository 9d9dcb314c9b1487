export interface Finding {
  readonly level: 'ok' | 'info' | 'warn' | 'fail';
  readonly text: string;
  readonly fix?: string;
}

export const passed = (text: string): Finding => ({ level: 'ok', text });
export const noted = (text: string): Finding => ({ level: 'info', text });
export const warning = (text: string, fix: string): Finding => ({ level: 'warn', text, fix });
export const failure = (text: string, fix: string): Finding => ({ level: 'fail', text, fix });
export const badVariable = (text: string): Finding => failure(text, 'Correct that variable, or unset it.');
