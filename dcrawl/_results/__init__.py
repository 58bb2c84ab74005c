"""Result files: page records as JSON Lines, with a companion file that describes their crawl."""
