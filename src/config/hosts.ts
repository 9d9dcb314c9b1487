/** A host as a user lists it. */
export interface HostPattern {
  /** In lower case. `*.` stands for any subdomains. */
  readonly address: string;
  /** Absent for any port. */
  readonly port: number | undefined;
}

/** Takes `host`, `host:port` or a base URL. */
export function parseHost(text: string): HostPattern | undefined {
  // Under a scheme without a default port, URL keeps even 80 and 443.
  const url = `any://${text
    .trim()
    .toLowerCase()
    .replace(/^https?:\/\//, '')}`;
  if (!URL.canParse(url)) return undefined;
  const { hostname, port } = new URL(url);
  const address = hostname.replace(/[[\]]/g, '');
  return /^(\*\.)?[\w.:-]+$/.test(address) ? { address, port: port ? Number(port) : undefined } : undefined;
}

/** `none` is how the docs and the doctor write an empty list. */
export function isBlankEntry(entry: string): boolean {
  return /^(none)?$/i.test(entry.trim());
}

export function parseHostList(value: unknown): readonly HostPattern[] {
  const entries = Array.isArray(value) ? value.map(String) : String(value).split(/[,;\s]+/);
  return entries
    .filter((entry) => !isBlankEntry(entry))
    .map((entry) => {
      const pattern = parseHost(entry);
      if (!pattern) throw new Error('write hosts such as llm.internal:8000 or *.example.com, with commas between them');
      return pattern;
    });
}

export function isListed(patterns: readonly HostPattern[], address: string, port: number | undefined): boolean {
  const fits = (listed: string): boolean =>
    listed.startsWith('*.') ? address.endsWith(listed.slice(1)) : address === listed;
  return patterns.some((pattern) => fits(pattern.address) && (pattern.port ?? port) === port);
}
