/** What is at a path. `special` is a device, a pipe or a socket. */
export interface FileInfo {
  kind: 'file' | 'directory' | 'special';
  size: number;
}

/** How to run a program. It gets no standard input. */
export interface RunOptions {
  cwd: string;
  /** Ends the program and all that it started. The call then resolves as usual. */
  signal: AbortSignal;
  onOutput: (chunk: Uint8Array) => void;
}

/** How a program ended: with a code, or by a signal. */
export interface Exit {
  code: number | null;
  signal: string | null;
}

/** Where the workspace tools act. Paths are absolute, and their links have been resolved on the host. */
export interface Backend {
  /** Undefined if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** The bytes of a regular file. The reader may stop early. */
  read(path: string): AsyncIterable<Uint8Array>;
  /** Creates or replaces a file in one step, making its folders and keeping its mode. */
  write(path: string, bytes: Uint8Array): Promise<void>;
  /** Runs a line of bash with exactly `env`. The output is both of its streams, in order. */
  shell(command: string, options: RunOptions & { env: Record<string, string> }): Promise<Exit>;
  /** Runs ripgrep. The output is its standard output. */
  ripgrep(args: readonly string[], options: RunOptions): Promise<Exit & { stderr: string }>;
}
