"""From a trace and the map to infractions, scores, metrics and their totals."""
