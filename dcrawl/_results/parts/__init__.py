"""A result as a folder of numbered files, which can be read as one table while it grows.

target   where parts go, and how they are named
store    the folder's files, on a disk or behind an fsspec URL
ledger   what the parts hold, and the commit by which they change
writer   turns records into parts
tables   one part's file, in each format
rows     turns a table's rows back into records
source   reads the records back
"""
