"""Results: page records as JSON Lines, the companion that describes their crawl, and exports."""
