export { createHandler, type Handler } from './handler.ts';
export type { Access, Action, HandlerOptions, ServeOptions } from './options.ts';
export type { Receipt, SessionPage, Waiting } from './schemas.ts';
export { serve, type Server } from './serve.ts';
