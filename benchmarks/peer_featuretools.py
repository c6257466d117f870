"""featuretools' side of related_tables.py. It runs in featuretools' own environment."""

import sys
import time

import featuretools
import pandas as pd

out, key, rows, *paths = sys.argv[1:]
rows = pd.read_parquet(rows)
tables = featuretools.EntitySet()
related = [pd.read_parquet(path).astype({"at": "datetime64[ns]"}) for path in paths]
keys = pd.concat([one[[key]] for one in (rows, *related)]).drop_duplicates()
tables.add_dataframe(keys, "keys", index=key)
for number, events in enumerate(related):
    kinds = dict.fromkeys(events.select_dtypes(["object", "string"]), "Categorical")
    name = f"table{number}"
    tables.add_dataframe(events, name, "event", kinds, make_index=True, time_index="at")
    tables.add_relationship("keys", key, name, key)

began, parts = time.process_time(), []
times = pd.DataFrame({key: rows[key], "time": rows["day"].astype("datetime64[ns]")})
for window in ("90 days", None):
    fields, _ = featuretools.dfs(
        entityset=tables,
        target_dataframe_name="keys",
        cutoff_time=times,
        include_cutoff_time=False,
        training_window=window,
        max_depth=1,
    )
    parts.append(fields.reset_index(drop=True).add_suffix(f" {window}"))
print(time.process_time() - began)
pd.concat(parts, axis=1).to_parquet(out)
