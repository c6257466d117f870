"""Sources other than Parquet and text. Each has a module that stages it as one of those two.

`recognises(source, start)` tells a file's format by its first bytes. `stage(source, uri)` writes
the rows to files whose URIs start so. A database has a `fingerprint(source)` of its rows.
"""
