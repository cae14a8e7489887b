import '@fontsource-variable/inter/wght.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/conversation.css';
import './styles/requests.css';
import './styles/chart.css';
import './styles/timeline.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { watchAddress } from './data/address.ts';
import { App } from './shell/app.tsx';

const root = document.getElementById('root');

if (root) {
  watchAddress();
  createRoot(root).render(
    <StrictMode>
      <App />
    </StrictMode>,
  );
}
