"""The values that every other part shares: records, statuses, options and errors."""
