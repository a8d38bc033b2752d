"""CSV, Parquet, Excel and h5ad files."""
