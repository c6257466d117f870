"""Sources other than Parquet and text. Each has a module, and `staging` knows them all.

`recognises(source, start)` tells a file's format by its first bytes, and `batches(source)` yields
its rows, or an empty table. A database has a `fingerprint(source)` of its rows.
"""
