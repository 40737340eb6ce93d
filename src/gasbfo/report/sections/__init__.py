"""The questions of the page. Each module answers one from the facts, as a `Section`."""
