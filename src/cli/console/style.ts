import { styleText } from 'node:util';

/** Colours text, or leaves it as it is. */
export type Paint = (text: string) => string;

/** The console's colours. */
export type Style = Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', Paint>;

/** The colours for a stream: none unless it is a terminal that has them and NO_COLOR is unset. */
export function styleFor(output: NodeJS.WritableStream): Style {
  const coloured = (output as Partial<NodeJS.WriteStream>).hasColors?.() ?? false; // Only a terminal has it.
  function paint(format: keyof Style): Paint {
    return (text) => (coloured && text ? styleText(format, text, { validateStream: false }) : text);
  }

  return {
    bold: paint('bold'),
    dim: paint('dim'),
    red: paint('red'),
    green: paint('green'),
    yellow: paint('yellow'),
    cyan: paint('cyan'),
  };
}
