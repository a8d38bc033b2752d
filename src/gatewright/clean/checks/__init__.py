"""Taking from a gated sample the measurements that `quality` judges."""
