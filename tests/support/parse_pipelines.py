"""python parse_pipelines.py FOLDER FILE...: parse strictly, with the KFP messages in FOLDER."""

import runpy
import sys
from pathlib import Path

import yaml
from google.protobuf.json_format import ParseDict

folder, *files = map(Path, sys.argv[1:])
# Importing them by name would find the installed release.
spec = runpy.run_path(folder / "kfp/pipeline_spec/pipeline_spec_pb2.py")
source = (folder / "kfp/kubernetes/kubernetes_executor_config_pb2.py").read_text()
pod = {}
exec("".join(line for line in source.splitlines(True) if "import pipeline_spec" not in line), pod)

for file in files:
    pipeline, platform = yaml.safe_load_all(file.read_text())
    ParseDict(pipeline, spec["PipelineSpec"]())
    ParseDict(platform, spec["PlatformSpec"]())
    # Those two hold the rest as free-form structures, which the server parses later.
    ParseDict(pipeline["deploymentSpec"], spec["PipelineDeploymentConfig"]())
    for executor in platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values():
        ParseDict(executor, pod["KubernetesExecutorConfig"]())
    print(file.stem)
