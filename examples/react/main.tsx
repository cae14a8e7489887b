import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Chat } from './chat.tsx';

const sessionId = new URLSearchParams(location.search).get('session') ?? 'support';
const root = document.getElementById('root');

if (root) {
  createRoot(root).render(
    <StrictMode>
      <Chat sessionId={sessionId} />
    </StrictMode>,
  );
}
