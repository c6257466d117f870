"""Runs and schedules on a Kubeflow Pipelines server."""

import contextlib
import json
import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kfp
from kfp_server_api import ApiException
from pydantic import TypeAdapter, ValidationError
from urllib3.exceptions import HTTPError

from cellpipe import settings
from cellpipe.errors import CellpipeError, listing, redact, suggestion
from cellpipe.storage import digest
from cellpipe.versions import version
from cellpipe_components.kubeflow import cluster
from cellpipe_pipelines import cron, graphs, parameters
from cellpipe_pipelines.pod import Target, release_in

EXPERIMENT = "cellpipe"
MOST_PARAMETER_BYTES = 10_000
_DESCRIPTION = "cellpipe "


@dataclass(frozen=True)
class Job:
    """A pipeline with checked parameters."""

    pipeline: str
    target: Target
    parameters: dict[str, Any]

    @staticmethod
    def of(pipeline: str, target: Target, given: Mapping[str, Any]) -> "Job":
        cluster.refuse_credentials(target.registry, *map(str, given.values()))
        needed = [name for name, one in parameters.of(pipeline).items() if one.default is one.empty]
        values = {name: _typed(pipeline, name, value) for name, value in given.items()}
        if absent := [name for name in sorted(needed) if not values.get(name)]:
            raise CellpipeError(f"The pipeline {pipeline} needs {listing(absent)}.")
        if len(json.dumps(values)) > MOST_PARAMETER_BYTES:
            raise CellpipeError("The parameters are above Kubeflow's limit of 10,000 bytes.")
        # A slip in the settings should show now, and not at the schedule's first run.
        # Only the pods need reach a settings file.
        if not cluster.is_a_file(typed := values.get("settings", "")):
            flags = {name: value for name, value in values.items() if cluster.is_a_setting(name)}
            settings.validate(cluster.overrides(typed, **flags), {"label": ""})
        return Job(pipeline, target, values)


@dataclass(frozen=True)
class Server:
    client: Any
    namespace: str | None

    def submit(self, job: Job, account: str) -> str:
        """Returns the run's id."""
        title = f"{job.parameters.get('name') or 'cellpipe'} {job.pipeline}"
        return self.client.run_pipeline(
            job_name=title, params=job.parameters, service_account=account, **self._place(job)
        ).run_id

    def create(self, name: str, job: Job, line: str, account: str) -> Any:
        if self._named(name):
            raise CellpipeError(f"There is already a schedule {name!r}. Use: schedule update")
        return self._schedule(name, job, cron.for_kubeflow(line), account, self._place(job), True)

    def update(
        self,
        name: str,
        line: str,
        changes: Mapping[str, Any],
        registry: str | None,
        pull_secret: str = "",
        kfp_version: str = "",
    ) -> Any:
        """Kubeflow cannot edit a schedule, so a new one replaces it."""
        if (pull_secret or kfp_version) and registry is None:
            flag = "--pull-secret" if pull_secret else "--kfp-version"
            raise CellpipeError(f"{flag} changes the pipeline, so give --registry with it.")
        old, *older = self._required(name)
        pipeline = old.description.removeprefix(_DESCRIPTION)
        target = Target(registry or "", pull_secret, kfp_version)
        job = Job.of(pipeline, target, old.runtime_config.parameters | dict(changes))
        six_fields = cron.for_kubeflow(line) if line else old.trigger.cron_schedule.cron
        kept = {
            "experiment_id": old.experiment_id,
            "pipeline_id": old.pipeline_version_reference.pipeline_id,
            "version_id": old.pipeline_version_reference.pipeline_version_id,
        }
        place = kept if registry is None else self._place(job)
        is_on = old.status != "DISABLED"
        new = self._schedule(name, job, six_fields, old.service_account, place, is_on)
        for replaced in (old, *older):
            self.client.delete_recurring_run(replaced.recurring_run_id)
        return new

    def switch(self, name: str, on: bool) -> None:
        change = self.client.enable_recurring_run if on else self.client.disable_recurring_run
        for schedule in self._required(name):
            change(schedule.recurring_run_id)

    def schedules(self) -> list[Any]:
        """Those that cellpipe made, newest first."""
        recurring: list[Any] = []
        token = ""
        while True:
            page = self.client.list_recurring_runs(
                token, 100, "created_at desc", namespace=self.namespace
            )
            recurring += page.recurring_runs or []
            if not (token := page.next_page_token):
                return [
                    one for one in recurring if (one.description or "").startswith(_DESCRIPTION)
                ]

    def _named(self, name: str) -> list[Any]:
        return [one for one in self.schedules() if one.display_name == name]

    def _required(self, name: str) -> list[Any]:
        if matching := self._named(name):
            return matching
        hint = suggestion(name, [one.display_name for one in self.schedules()])
        raise CellpipeError(f"There is no schedule {name!r}.{hint}")

    def _schedule(
        self, name: str, job: Job, six_fields: str, account: str, place: dict[str, str], on: bool
    ) -> Any:
        return self.client.create_recurring_run(
            job_name=name,
            description=_DESCRIPTION + job.pipeline,
            cron_expression=six_fields,
            # Two runs at once could both move the champion.
            max_concurrency=1,
            no_catchup=True,
            enabled=on,
            params=job.parameters,
            service_account=account,
            **place,
        )

    def _place(self, job: Job) -> dict[str, str]:
        """The experiment, pipeline and version, each made only if the server lacks it."""
        target = job.target._replace(kfp_version=job.target.kfp_version or self.client.version())
        text = graphs.to_yaml(job.pipeline, *target)
        name, title = f"cellpipe-{job.pipeline}", f"{version()}-{digest(text)[:12]}"
        predicate = {"key": "display_name", "operation": "EQUALS", "stringValue": title}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{name}.yaml")
            path.write_text(text, encoding="utf-8")
            pipeline = self.client.get_pipeline_id(name, self.namespace) or (
                self.client.upload_pipeline(str(path), name, namespace=self.namespace).pipeline_id
            )
            versions = self.client.list_pipeline_versions(
                pipeline, filter=json.dumps({"predicates": [predicate]})
            ).pipeline_versions or [self.client.upload_pipeline_version(str(path), title, pipeline)]
        experiment = self.client.create_experiment(EXPERIMENT, namespace=self.namespace)
        return {
            "experiment_id": experiment.experiment_id,
            "pipeline_id": pipeline,
            "version_id": versions[0].pipeline_version_id,
        }


class _Client(kfp.Client):  # type: ignore[misc]
    def get_kfp_healthz(self) -> Any:
        """KFP's own answers a wrong token with five tracebacks, and then hides the cause."""
        return self._healthz_api.healthz_service_get_healthz()

    def version(self) -> str:
        """The server's, or "" for a build that names none. KFP's own client drops that field."""
        answer = self._healthz_api.healthz_service_get_healthz(_preload_content=False)
        tag = json.loads(answer.data).get("tag_name", "")
        # A vendor's build may carry a number of its own.
        return tag if release_in(tag) >= (2, 0) else ""


@contextlib.contextmanager
def connected(host: str, namespace: str) -> Iterator[Server]:
    if redact(host) != host:
        raise CellpipeError("--host cannot hold credentials. Set KF_PIPELINES_TOKEN.")
    warnings.filterwarnings("ignore", "This client only works with")
    token = os.environ.get("KF_PIPELINES_TOKEN")
    try:
        client = _Client(host, namespace=namespace or "kubeflow", existing_token=token)
        yield Server(client, namespace or None)
    except ApiException as error:
        hint = " Check KF_PIPELINES_TOKEN and --namespace." if error.status in (401, 403) else ""
        answer = f"{error.status} {error.reason}: {str(error.body or '')[:300]}"
        raise CellpipeError(f"Kubeflow at {host} answered {answer}{hint}") from None
    except (HTTPError, TimeoutError) as error:
        raise CellpipeError(f"Kubeflow at {host} cannot be reached: {error}") from None


def _typed(pipeline: str, name: str, value: Any) -> Any:
    if name not in (known := parameters.DESCRIPTIONS[pipeline]):
        hint = suggestion(name, known)
        raise CellpipeError(f"The pipeline {pipeline} has no parameter {name!r}.{hint}")
    kind = parameters.kind(name)
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    try:
        is_json = kind is list and isinstance(value, str)
        return adapter.validate_json(value) if is_json else adapter.validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise CellpipeError(f"The parameter {name!r} cannot be {value!r}: {reason}.") from None
