/** The longest delay that a timer can hold. A longer one fires at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;
