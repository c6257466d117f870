"""The library: preparation, the CELL search, training and export."""
