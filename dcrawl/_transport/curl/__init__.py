"""The default transport, on libcurl.

multi        runs the transfers, and keeps their connections
handles      one transfer's options and callbacks
head_reader  a response's head, line by line
http2        when to offer HTTP/2, and when to fall back from it
resolver     name look-ups
"""
