"""Results: page records as JSON Lines, the metadata file about their crawl, and exports."""
