"""One writer for each format. All stream, and put their file in place only once it is whole."""
