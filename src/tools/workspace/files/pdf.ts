import { refusal } from '../workspace.ts';

/** The text of a PDF. */
export function readPdf(_bytes: Buffer, _pages: string | undefined, _signal: AbortSignal): Promise<string> {
  throw refusal('PDFs cannot be shown. Extract the text with a program such as pdftotext.');
}
