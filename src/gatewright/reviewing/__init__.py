"""The review app: checking, correcting and drawing gates in the browser."""
