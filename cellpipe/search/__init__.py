"""The stages that choose fields, operations and pairs."""
