"""A component as a pod: its image, resources, secret and retries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kfp import dsl, kubernetes

from cellpipe.versions import version
from cellpipe_components.cluster import SECRET_KEYS

RETRIES = 2
# What Spark's driver tells its executors.
_POD_FACTS = {
    "CELLPIPE_POD_IP": "status.podIP",
    "CELLPIPE_POD_NAME": "metadata.name",
    "CELLPIPE_POD_NAMESPACE": "metadata.namespace",
}


@dataclass(frozen=True)
class Pods:
    """Makes the pods of one pipeline. All but `registry` are that pipeline's parameters."""

    registry: str
    secret: str
    memory: str

    def small(self, function: Callable[..., Any], image: str = "spark", **arguments: Any) -> Any:
        name = f"{self.registry.rstrip('/')}/cellpipe-{image}:{version()}".removeprefix("/")
        task = dsl.component(function, base_image=name, install_kfp_package=False)(**arguments)
        # The cache key holds a URI, not the data behind it: a cached step would be a stale one.
        task.set_caching_options(False).set_retry(RETRIES, backoff_duration="10s")
        keys = {key: key for key in SECRET_KEYS}
        kubernetes.use_secret_as_env(task, self.secret, keys, optional=True)
        if image == "spark":
            task.set_env_variable("CELLPIPE_IMAGE", name)
            for variable, path in _POD_FACTS.items():
                kubernetes.use_field_path_as_env(task, variable, path)
        return task

    def large(self, function: Callable[..., Any], image: str = "spark", **arguments: Any) -> Any:
        task = self.small(function, image, memory=self.memory, **arguments)
        return task.set_memory_request(self.memory).set_memory_limit(self.memory)

    def gpu(
        self, function: Callable[..., Any], work: str, count: int, kind: str, tolerations: Any
    ) -> Any:
        task = self.large(function, "train", work=work, gpu_count=count, gpu_type=kind)
        task.set_accelerator_type(kind).set_accelerator_limit(count)
        return kubernetes.add_toleration_json(task, tolerations)
