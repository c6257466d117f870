"""Fields from related tables. The one computation here serves training, scoring and the server."""
