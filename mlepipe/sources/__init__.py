"""Where rows come from. A source answers requests for statistics; no family knows which source."""
