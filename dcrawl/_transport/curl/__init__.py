"""The default transport, on libcurl."""
