# PIPELINE DEFINITION
# Name: cellpipe-train
# Description: From a raw table to a registered ONNX model, by the CELL method.
# Inputs:
#    categorical: str [Default: '']
#    data: str
#    drop: str [Default: '']
#    gpu_count: int [Default: 1.0]
#    gpu_type: str [Default: 'nvidia.com/gpu']
#    label: str
#    name: str [Default: '']
#    out: str [Default: '']
#    positive: str [Default: '']
#    settings: str [Default: '']
#    test: str [Default: '']
#    time_column: str [Default: '']
#    tracking_uri: str [Default: '']
#    valid: str [Default: '']
#    work_root: str [Default: '']
# Outputs:
#    Output: str
components:
  comp-dna:
    executorLabel: exec-dna
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-encode:
    executorLabel: exec-encode
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-export:
    executorLabel: exec-export
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-genome:
    executorLabel: exec-genome
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-ingest:
    executorLabel: exec-ingest
    inputDefinitions:
      parameters:
        categorical:
          parameterType: STRING
        data:
          parameterType: STRING
        drop:
          parameterType: STRING
        label:
          parameterType: STRING
        name:
          parameterType: STRING
        out:
          parameterType: STRING
        positive:
          parameterType: STRING
        settings:
          parameterType: STRING
        test:
          parameterType: STRING
        time_column:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        valid:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-profile:
    executorLabel: exec-profile
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      parameters:
        tracking_uri:
          parameterType: STRING
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-retrain:
    executorLabel: exec-retrain
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-screen:
    executorLabel: exec-screen
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-dna:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - dna
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef dna(work: str) -> str:\n    from cellpipe_components import learning\n\
          \    from cellpipe_components.work import Work\n\n    learning.dna(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
    exec-encode:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - encode
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef encode(work: str) -> str:\n    from cellpipe_components import\
          \ preparation\n    from cellpipe_components.work import Work\n\n    preparation.encode(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-spark:0.1.0
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(work: str) -> str:\n    from cellpipe_components import\
          \ release\n    from cellpipe_components.work import Work\n\n    release.evaluate(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
    exec-export:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - export
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef export(work: str) -> str:\n    from cellpipe_components import\
          \ release\n    from cellpipe_components.work import Work\n\n    release.export(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
    exec-genome:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - genome
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef genome(work: str) -> str:\n    from cellpipe_components import\
          \ learning\n    from cellpipe_components.work import Work\n\n    learning.genome(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
    exec-ingest:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - ingest
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef ingest(\n    data: str,\n    label: str,\n    positive: str,\n\
          \    valid: str,\n    test: str,\n    drop: str,\n    categorical: str,\n\
          \    time_column: str,\n    name: str,\n    settings: str,\n    work_root:\
          \ str,\n    out: str,\n    tracking_uri: str,\n) -> str:\n    from cellpipe.settings\
          \ import load\n    from cellpipe_components import preparation, tracking\n\
          \    from cellpipe_components.work import Work, home\n\n    chosen = load(\n\
          \        settings,\n        label=label,\n        positive=positive,\n \
          \       drop=drop,\n        categorical=categorical,\n        time_column=time_column,\n\
          \        name=name,\n    )\n    tracking.check(tracking_uri)\n    work =\
          \ Work.start(work_root or str(home() / \"work\"), chosen, data, valid, test,\
          \ out)\n    preparation.ingest(work)\n    return work.uri\n\n"
        image: cellpipe-spark:0.1.0
    exec-profile:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - profile
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef profile(work: str) -> str:\n    from cellpipe_components import\
          \ preparation\n    from cellpipe_components.work import Work\n\n    preparation.profile(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-spark:0.1.0
    exec-register:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - register
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef register(work: str, tracking_uri: str) -> str:\n    \"\"\"Returns\
          \ the registered model's URI.\"\"\"\n    from cellpipe_components import\
          \ registration\n    from cellpipe_components.work import Work\n\n    return\
          \ registration.register(Work(work), tracking_uri)\n\n"
        image: cellpipe-train:0.1.0
    exec-retrain:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - retrain
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef retrain(work: str) -> str:\n    from cellpipe_components import\
          \ learning\n    from cellpipe_components.work import Work\n\n    learning.retrain(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
    exec-screen:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - screen
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef screen(work: str) -> str:\n    from cellpipe_components import\
          \ learning\n    from cellpipe_components.work import Work\n\n    learning.screen(Work(work))\n\
          \    return work\n\n"
        image: cellpipe-train:0.1.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
pipelineInfo:
  description: From a raw table to a registered ONNX model, by the CELL method.
  name: cellpipe-train
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: register
    tasks:
      dna:
        cachingOptions: {}
        componentRef:
          name: comp-dna
        dependentTasks:
        - screen
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: screen
        taskInfo:
          name: dna
      encode:
        cachingOptions: {}
        componentRef:
          name: comp-encode
        dependentTasks:
        - profile
        inputs:
          parameters:
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: profile
        taskInfo:
          name: encode
      evaluate:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - export
        inputs:
          parameters:
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: export
        taskInfo:
          name: evaluate
      export:
        cachingOptions: {}
        componentRef:
          name: comp-export
        dependentTasks:
        - retrain
        inputs:
          parameters:
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: retrain
        taskInfo:
          name: export
      genome:
        cachingOptions: {}
        componentRef:
          name: comp-genome
        dependentTasks:
        - dna
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: dna
        taskInfo:
          name: genome
      ingest:
        cachingOptions: {}
        componentRef:
          name: comp-ingest
        inputs:
          parameters:
            categorical:
              componentInputParameter: categorical
            data:
              componentInputParameter: data
            drop:
              componentInputParameter: drop
            label:
              componentInputParameter: label
            name:
              componentInputParameter: name
            out:
              componentInputParameter: out
            positive:
              componentInputParameter: positive
            settings:
              componentInputParameter: settings
            test:
              componentInputParameter: test
            time_column:
              componentInputParameter: time_column
            tracking_uri:
              componentInputParameter: tracking_uri
            valid:
              componentInputParameter: valid
            work_root:
              componentInputParameter: work_root
        taskInfo:
          name: ingest
      profile:
        cachingOptions: {}
        componentRef:
          name: comp-profile
        dependentTasks:
        - ingest
        inputs:
          parameters:
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: ingest
        taskInfo:
          name: profile
      register:
        cachingOptions: {}
        componentRef:
          name: comp-register
        dependentTasks:
        - evaluate
        inputs:
          parameters:
            tracking_uri:
              componentInputParameter: tracking_uri
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: evaluate
        taskInfo:
          name: register
      retrain:
        cachingOptions: {}
        componentRef:
          name: comp-retrain
        dependentTasks:
        - genome
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: genome
        taskInfo:
          name: retrain
      screen:
        cachingOptions: {}
        componentRef:
          name: comp-screen
        dependentTasks:
        - encode
        inputs:
          parameters:
            accelerator_count:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            accelerator_type:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            work:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: encode
        taskInfo:
          name: screen
  inputDefinitions:
    parameters:
      categorical:
        defaultValue: ''
        description: Columns of numbers to treat as categories, with commas between
          them.
        isOptional: true
        parameterType: STRING
      data:
        description: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
        parameterType: STRING
      drop:
        defaultValue: ''
        description: Columns to leave out, with commas between them.
        isOptional: true
        parameterType: STRING
      gpu_count:
        defaultValue: 1.0
        description: GPUs for each of the four training steps; 0 trains on the CPU.
        isOptional: true
        parameterType: NUMBER_INTEGER
      gpu_type:
        defaultValue: nvidia.com/gpu
        description: The GPU's resource name in Kubernetes.
        isOptional: true
        parameterType: STRING
      label:
        description: The column to predict. It has two values.
        parameterType: STRING
      name:
        defaultValue: ''
        description: 'The registered model''s name. Empty: cellpipe.'
        isOptional: true
        parameterType: STRING
      out:
        defaultValue: ''
        description: 'Where the run''s folder goes. Empty: inside the work folder.'
        isOptional: true
        parameterType: STRING
      positive:
        defaultValue: ''
        description: The label's positive value, unless it is 1, yes or true.
        isOptional: true
        parameterType: STRING
      settings:
        defaultValue: ''
        description: Any other settings, as YAML text.
        isOptional: true
        parameterType: STRING
      test:
        defaultValue: ''
        description: 'Test data. Empty: split off from the data, unless valid is given.'
        isOptional: true
        parameterType: STRING
      time_column:
        defaultValue: ''
        description: Validate and test on the latest rows by this column.
        isOptional: true
        parameterType: STRING
      tracking_uri:
        defaultValue: ''
        description: 'The MLflow server. Empty: MLFLOW_TRACKING_URI, or the embedded
          store.'
        isOptional: true
        parameterType: STRING
      valid:
        defaultValue: ''
        description: 'Validation data. Empty: split off from the data.'
        isOptional: true
        parameterType: STRING
      work_root:
        defaultValue: ''
        description: 'A folder that every pod can reach, such as s3://bucket/cellpipe.

          Empty: the folder work under CELLPIPE_HOME.'
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    parameters:
      Output:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
