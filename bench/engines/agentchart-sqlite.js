import { load } from '../product.js';
import { variant } from './agentchart.js';

const { sqliteStore } = await load('agentchart/sqlite');
const store = sqliteStore('bench.db');

export default variant((options) => ({ ...options, store }));
