"""Work and indexes on a Dask cluster."""

from traitfuse.core.extras import require

require("cluster", "--scheduler")

from traitfuse.cluster.cluster import Cluster  # noqa: E402

__all__ = ["Cluster"]
