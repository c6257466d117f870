"""A component as a pod: its image, resources, secret and retries."""

import inspect
import re
import runpy
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kfp import dsl, kubernetes

from cellpipe.errors import CellpipeError
from cellpipe.versions import version
from cellpipe_components.kubeflow import pods
from cellpipe_components.kubeflow.cluster import SECRET_KEYS
from cellpipe_components.work.order import Step
from cellpipe_pipelines import parameters

OLDEST_KFP, _KFP_WITH_POLICY = (2, 15), (2, 18)
# The time counts from a step's first start, and Argo ends a retry that outlasts it. A mistake that
# fails every time costs half a minute of waiting.
_RETRY = {"num_retries": 2, "backoff_duration": "10s", "backoff_max_duration": "168h"}
# They tell a step that it is in a pod, and Spark's executors where their driver is.
_POD_FACTS = {
    "CELLPIPE_POD_IP": "status.podIP",
    "CELLPIPE_POD_NAME": "metadata.name",
    "CELLPIPE_POD_NAMESPACE": "metadata.namespace",
}
# KFP resolves these in a pod's settings only if they are also arguments of its component.
_ONLY_FOR_KFP = {"memory", "cpu", "disk", "gpu_type"}
_COMPONENT = """from kfp.dsl import *

def {name}({arguments}) -> {result}:
    from cellpipe_components.kubeflow import cluster, pods
    cluster.open_secret()
    return pods.{name}({passed})
"""


class Target(NamedTuple):
    """Where the images are, and which KFP runs them. This is fixed when a pipeline is compiled."""

    registry: str = ""
    pull_secret: str = ""
    kfp_version: str = ""
    """Without one, the pipeline suits every version that is supported."""

    @property
    def retry_policy(self) -> str | None:
        """The one that covers a deleted pod too. An older server rejects a pipeline with any."""
        if not self.kfp_version:
            return None
        if not (release := release_in(self.kfp_version)) or release < OLDEST_KFP:
            raise CellpipeError(
                f"The pipelines need Kubeflow Pipelines {'.'.join(map(str, OLDEST_KFP))} or newer, "
                f"not {self.kfp_version!r}. Upgrade it, or give its version with --kfp-version."
            )
        return "Always" if release >= _KFP_WITH_POLICY else None

    @property
    def pull_policy(self) -> str:
        """A node may hold an older image of that tag. With no registry, it has the only one."""
        return "Always" if self.registry else "IfNotPresent"

    def image(self, kind: str) -> str:
        return f"{self.registry.rstrip('/')}/cellpipe-{kind}:{version()}".removeprefix("/")


def release_in(text: str) -> tuple[int, ...]:
    """(2, 16) of "2.16.1-rc.1", and () of what is no version."""
    found = re.match(r"v?(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


@dataclass(frozen=True)
class Pods:
    """Makes the pods of one pipeline. All but `target` are that pipeline's parameters."""

    target: Target
    secret: str
    gpu_count: Any
    memory: Any
    cpu: Any
    disk: Any
    gpu_type: Any
    tolerations: Any

    def small(self, function: Callable[..., Any], image: str = "spark", **arguments: Any) -> Any:
        task = self._task(function, image, **arguments)
        task.set_cpu_request("500m").set_cpu_limit("1")
        return task.set_memory_request("1Gi").set_memory_limit("4Gi")

    def large(self, function: Callable[..., Any], image: str = "spark", **arguments: Any) -> Any:
        task = self._sized(function, image, disk=self.disk, **arguments)
        # KFP has no setting for disk, but makes a limit of any one resource that is named as the
        # accelerator. Kubernetes then requests as much.
        return task.set_accelerator_type("ephemeral-storage").set_accelerator_limit(self.disk)

    def gpu(self, function: Callable[..., Any], **arguments: Any) -> Any:
        number, kind = self.gpu_count, self.gpu_type
        task = self._sized(function, "train", gpu_count=number, gpu_type=kind, **arguments)
        task.set_accelerator_type(kind).set_accelerator_limit(number)
        # NCCL passes gradients through shared memory, of which a pod otherwise has 64 MB.
        kubernetes.empty_dir_mount(task, "shared-memory", "/dev/shm", medium="Memory")
        return kubernetes.add_toleration_json(task, self.tolerations)

    def step(self, step: Step, work: str) -> Any:
        if step.pod == "gpu":
            return self.gpu(pods.gpu_step, work=work, step=step.name)
        image = "spark" if step.pod == "spark" else "train"
        return self.large(pods.step, image, work=work, step=step.name)

    def _sized(self, function: Callable[..., Any], image: str, **arguments: Any) -> Any:
        task = self._task(function, image, memory=self.memory, cpu=self.cpu, **arguments)
        # A pod can see its limit and size its threads by that, but cannot see its request.
        task.set_cpu_request(self.cpu).set_cpu_limit(self.cpu)
        return task.set_memory_request(self.memory).set_memory_limit(self.memory)

    def _task(self, function: Callable[..., Any], image: str, **arguments: Any) -> Any:
        name = self.target.image(image)
        component = _component(function, arguments, name)
        # Kubeflow shows a task under the name of its component.
        component.component_spec.name = arguments.get("step", component.component_spec.name)
        task = component(**arguments)
        # The cache key holds a URI, not the data behind it: a cached step would be a stale one.
        task.set_caching_options(False).set_retry(**_RETRY, policy=self.target.retry_policy)
        kubernetes.use_secret_as_env(task, self.secret, SECRET_KEYS, optional=True)
        kubernetes.set_image_pull_policy(task, self.target.pull_policy)
        task.set_env_variable("CELLPIPE_IMAGE", name)
        task.set_env_variable("CELLPIPE_PULL_POLICY", self.target.pull_policy)
        for variable, path in _POD_FACTS.items():
            kubernetes.use_field_path_as_env(task, variable, path)
        # Not a parameter: a pod that names any such secret loses those of its service account.
        if secret := self.target.pull_secret:
            kubernetes.set_image_pull_secrets(task, [secret])
            task.set_env_variable("CELLPIPE_PULL_SECRET", secret)
        return task


def _component(function: Callable[..., Any], given: Collection[str], image: str) -> Any:
    """KFP wants a source file that spells out each argument, so one is written for the function."""
    signature = inspect.signature(function)
    kinds = {name: parameters.kind(name).__name__ for name in given}
    for name, own in signature.parameters.items():
        if name in given or (own.default is own.empty and own.kind is not own.VAR_KEYWORD):
            kinds[name] = own.annotation
    source = _COMPONENT.format(
        name=function.__name__,
        arguments=", ".join(f"{name}: {kind}" for name, kind in kinds.items()),
        result=signature.return_annotation,
        passed=", ".join(f"{name}={name}" for name in kinds if name not in _ONLY_FOR_KFP),
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "component.py")).write_text(source, "utf-8")
        written = runpy.run_path(str(path))[function.__name__]
        return dsl.component(written, base_image=image, install_kfp_package=False)
