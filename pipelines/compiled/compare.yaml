components:
  comp-encode:
    executorLabel: exec-encode
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        disk:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-exit-handler-1:
    dag:
      tasks:
        encode:
          cachingOptions: {}
          componentRef:
            name: comp-encode
          dependentTasks:
          - profile
          - start-comparison
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: encode
              work:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start-comparison
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: encode
        for-loop-2:
          componentRef:
            name: comp-for-loop-2
          dependentTasks:
          - list-models
          inputs:
            parameters:
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--list-models-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: list-models
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          iteratorPolicy:
            parallelismLimit: 8
          parameterIterator:
            itemInput: pipelinechannel--list-models-Output-loop-item
            items:
              inputParameter: pipelinechannel--list-models-Output
          taskInfo:
            name: for-loop-2
        ingest:
          cachingOptions: {}
          componentRef:
            name: comp-ingest
          dependentTasks:
          - start-comparison
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: ingest
              work:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start-comparison
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: ingest
        list-models:
          cachingOptions: {}
          componentRef:
            name: comp-list-models
          dependentTasks:
          - screen
          - start-comparison
          inputs:
            parameters:
              work:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start-comparison
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: list-models
        profile:
          cachingOptions: {}
          componentRef:
            name: comp-profile
          dependentTasks:
          - ingest
          - start-comparison
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              disk:
                componentInputParameter: pipelinechannel--disk
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--disk:
                componentInputParameter: pipelinechannel--disk
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: profile
              work:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start-comparison
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: profile
        screen:
          cachingOptions: {}
          componentRef:
            name: comp-screen
          dependentTasks:
          - encode
          - start-comparison
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              step:
                runtimeValue:
                  constant: screen
              work:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: start-comparison
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: screen
        start-comparison:
          cachingOptions: {}
          componentRef:
            name: comp-start-comparison
          inputs:
            parameters:
              base_rate:
                componentInputParameter: pipelinechannel--base_rate
              categorical:
                componentInputParameter: pipelinechannel--categorical
              data:
                componentInputParameter: pipelinechannel--data
              drop:
                componentInputParameter: pipelinechannel--drop
              effort:
                componentInputParameter: pipelinechannel--effort
              gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              horizon:
                componentInputParameter: pipelinechannel--horizon
              job:
                runtimeValue:
                  constant: '{{$.pipeline_job_uuid}}'
              keep:
                componentInputParameter: pipelinechannel--keep
              key:
                componentInputParameter: pipelinechannel--key
              label:
                componentInputParameter: pipelinechannel--label
              max_fields:
                componentInputParameter: pipelinechannel--max_fields
              max_pairs:
                componentInputParameter: pipelinechannel--max_pairs
              models:
                componentInputParameter: pipelinechannel--models
              objective:
                componentInputParameter: pipelinechannel--objective
              out:
                componentInputParameter: pipelinechannel--out
              positive:
                componentInputParameter: pipelinechannel--positive
              preset:
                componentInputParameter: pipelinechannel--preset
              related:
                componentInputParameter: pipelinechannel--related
              secret:
                componentInputParameter: pipelinechannel--secret
              seed:
                componentInputParameter: pipelinechannel--seed
              seeds:
                componentInputParameter: pipelinechannel--seeds
              separator:
                componentInputParameter: pipelinechannel--separator
              settings:
                componentInputParameter: pipelinechannel--settings
              spark_master:
                componentInputParameter: pipelinechannel--spark_master
              test:
                componentInputParameter: pipelinechannel--test
              time_column:
                componentInputParameter: pipelinechannel--time_column
              tracking_uri:
                componentInputParameter: pipelinechannel--tracking_uri
              valid:
                componentInputParameter: pipelinechannel--valid
              weight:
                componentInputParameter: pipelinechannel--weight
              work_root:
                componentInputParameter: pipelinechannel--work_root
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: start-comparison
    inputDefinitions:
      parameters:
        pipelinechannel--base_rate:
          parameterType: STRING
        pipelinechannel--categorical:
          parameterType: STRING
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--data:
          parameterType: STRING
        pipelinechannel--disk:
          parameterType: STRING
        pipelinechannel--drop:
          parameterType: STRING
        pipelinechannel--effort:
          parameterType: STRING
        pipelinechannel--gpu_count:
          parameterType: NUMBER_INTEGER
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--horizon:
          parameterType: STRING
        pipelinechannel--keep:
          parameterType: STRING
        pipelinechannel--key:
          parameterType: STRING
        pipelinechannel--label:
          parameterType: STRING
        pipelinechannel--max_fields:
          parameterType: STRING
        pipelinechannel--max_pairs:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--models:
          parameterType: STRING
        pipelinechannel--objective:
          parameterType: STRING
        pipelinechannel--out:
          parameterType: STRING
        pipelinechannel--positive:
          parameterType: STRING
        pipelinechannel--preset:
          parameterType: STRING
        pipelinechannel--related:
          parameterType: STRING
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--seed:
          parameterType: STRING
        pipelinechannel--seeds:
          parameterType: NUMBER_INTEGER
        pipelinechannel--separator:
          parameterType: STRING
        pipelinechannel--settings:
          parameterType: STRING
        pipelinechannel--spark_master:
          parameterType: STRING
        pipelinechannel--test:
          parameterType: STRING
        pipelinechannel--time_column:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
        pipelinechannel--tracking_uri:
          parameterType: STRING
        pipelinechannel--valid:
          parameterType: STRING
        pipelinechannel--weight:
          parameterType: STRING
        pipelinechannel--work_root:
          parameterType: STRING
  comp-for-loop-2:
    dag:
      tasks:
        train-model:
          cachingOptions: {}
          componentRef:
            name: comp-train-model
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              cpu:
                componentInputParameter: pipelinechannel--cpu
              cpu_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
              gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              memory:
                componentInputParameter: pipelinechannel--memory
              memory_limit:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              pipelinechannel--cpu:
                componentInputParameter: pipelinechannel--cpu
              pipelinechannel--gpu_count:
                componentInputParameter: pipelinechannel--gpu_count
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              work:
                componentInputParameter: pipelinechannel--list-models-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 2.0
            backoffMaxDuration: 604800s
            maxRetryCount: 2
          taskInfo:
            name: train-model
    inputDefinitions:
      parameters:
        pipelinechannel--cpu:
          parameterType: STRING
        pipelinechannel--gpu_count:
          parameterType: NUMBER_INTEGER
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--list-models-Output:
          parameterType: LIST
        pipelinechannel--list-models-Output-loop-item:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-ingest:
    executorLabel: exec-ingest
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        disk:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-list-models:
    executorLabel: exec-list-models
    inputDefinitions:
      parameters:
        work:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-profile:
    executorLabel: exec-profile
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        disk:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-screen:
    executorLabel: exec-screen
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        gpu_count:
          parameterType: NUMBER_INTEGER
        gpu_type:
          parameterType: STRING
        memory:
          parameterType: STRING
        step:
          parameterType: STRING
        work:
          parameterType: STRING
  comp-start-comparison:
    executorLabel: exec-start-comparison
    inputDefinitions:
      parameters:
        base_rate:
          parameterType: STRING
        categorical:
          parameterType: STRING
        data:
          parameterType: STRING
        drop:
          parameterType: STRING
        effort:
          parameterType: STRING
        gpu_count:
          parameterType: NUMBER_INTEGER
        horizon:
          parameterType: STRING
        job:
          parameterType: STRING
        keep:
          parameterType: STRING
        key:
          parameterType: STRING
        label:
          parameterType: STRING
        max_fields:
          parameterType: STRING
        max_pairs:
          parameterType: STRING
        models:
          parameterType: STRING
        objective:
          parameterType: STRING
        out:
          parameterType: STRING
        positive:
          parameterType: STRING
        preset:
          parameterType: STRING
        related:
          parameterType: STRING
        secret:
          parameterType: STRING
        seed:
          parameterType: STRING
        seeds:
          parameterType: NUMBER_INTEGER
        separator:
          parameterType: STRING
        settings:
          parameterType: STRING
        spark_master:
          parameterType: STRING
        test:
          parameterType: STRING
        time_column:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        valid:
          parameterType: STRING
        weight:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      parameters:
        Output:
          parameterType: STRING
  comp-summarise:
    executorLabel: exec-summarise
    inputDefinitions:
      parameters:
        job:
          parameterType: STRING
        out:
          parameterType: STRING
        tracking_uri:
          parameterType: STRING
        work_root:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        table:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
  comp-train-model:
    executorLabel: exec-train-model
    inputDefinitions:
      parameters:
        cpu:
          parameterType: STRING
        gpu_count:
          parameterType: NUMBER_INTEGER
        gpu_type:
          parameterType: STRING
        memory:
          parameterType: STRING
        work:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-encode:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-ingest:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-list-models:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - list_models
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef list_models(work: str) -> list:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.list_models(work=work)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 0.5
          memoryLimit: 4.294967296
          memoryRequest: 1.073741824
          resourceCpuLimit: '1'
          resourceCpuRequest: 500m
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 1Gi
    exec-profile:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef step(memory: str, cpu: str, disk: str, work: str, step: str)\
          \ -> None:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.step(work=work, step=step)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--disk'']}}'
            resourceType: ephemeral-storage
            type: ephemeral-storage
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-screen:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - gpu_step
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef gpu_step(memory: str, cpu: str, gpu_count: int, gpu_type: str,\
          \ work: str, step: str) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.gpu_step(gpu_count=gpu_count,\
          \ work=work, step=step)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-start-comparison:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - start_comparison
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef start_comparison(job: str, data: str, label: str, out: str, related:\
          \ str, settings: str, work_root: str, tracking_uri: str, spark_master: str,\
          \ secret: str, gpu_count: int, positive: str, objective: str, weight: str,\
          \ base_rate: str, drop: str, keep: str, categorical: str, key: str, time_column:\
          \ str, separator: str, preset: str, max_fields: str, max_pairs: str, valid:\
          \ str, test: str, seed: str, horizon: str, effort: str, models: str, seeds:\
          \ int) -> str:\n    from cellpipe_components.kubeflow import cluster, pods\n\
          \    cluster.open_secret()\n    return pods.start_comparison(job=job, data=data,\
          \ label=label, out=out, related=related, settings=settings, work_root=work_root,\
          \ tracking_uri=tracking_uri, spark_master=spark_master, secret=secret, gpu_count=gpu_count,\
          \ positive=positive, objective=objective, weight=weight, base_rate=base_rate,\
          \ drop=drop, keep=keep, categorical=categorical, key=key, time_column=time_column,\
          \ separator=separator, preset=preset, max_fields=max_fields, max_pairs=max_pairs,\
          \ valid=valid, test=test, seed=seed, horizon=horizon, effort=effort, models=models,\
          \ seeds=seeds)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-spark:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-spark:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 0.5
          memoryLimit: 4.294967296
          memoryRequest: 1.073741824
          resourceCpuLimit: '1'
          resourceCpuRequest: 500m
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 1Gi
    exec-summarise:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - summarise
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef summarise(job: str, out: str, work_root: str, tracking_uri: str,\
          \ table: Output[Markdown]) -> None:\n    from cellpipe_components.kubeflow\
          \ import cluster, pods\n    cluster.open_secret()\n    return pods.summarise(job=job,\
          \ out=out, work_root=work_root, tracking_uri=tracking_uri, table=table)\n\
          \n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          cpuLimit: 1.0
          cpuRequest: 0.5
          memoryLimit: 4.294967296
          memoryRequest: 1.073741824
          resourceCpuLimit: '1'
          resourceCpuRequest: 500m
          resourceMemoryLimit: 4Gi
          resourceMemoryRequest: 1Gi
    exec-train-model:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_model
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_model(memory: str, cpu: str, gpu_count: int, gpu_type:\
          \ str, work: str) -> None:\n    from cellpipe_components.kubeflow import\
          \ cluster, pods\n    cluster.open_secret()\n    return pods.train_model(gpu_count=gpu_count,\
          \ work=work)\n\n"
        env:
        - name: CELLPIPE_IMAGE
          value: cellpipe-train:0.2.0
        - name: CELLPIPE_PULL_POLICY
          value: IfNotPresent
        image: cellpipe-train:0.2.0
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpu_count'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuLimit: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpu'']}}'
          resourceMemoryLimit: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
pipelineInfo:
  description: Several models on one table, a pod for each model and seed, each tested
    against CELL.
  name: cellpipe-compare
root:
  dag:
    tasks:
      exit-handler-1:
        componentRef:
          name: comp-exit-handler-1
        inputs:
          parameters:
            pipelinechannel--base_rate:
              componentInputParameter: base_rate
            pipelinechannel--categorical:
              componentInputParameter: categorical
            pipelinechannel--cpu:
              componentInputParameter: cpu
            pipelinechannel--data:
              componentInputParameter: data
            pipelinechannel--disk:
              componentInputParameter: disk
            pipelinechannel--drop:
              componentInputParameter: drop
            pipelinechannel--effort:
              componentInputParameter: effort
            pipelinechannel--gpu_count:
              componentInputParameter: gpu_count
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            pipelinechannel--horizon:
              componentInputParameter: horizon
            pipelinechannel--keep:
              componentInputParameter: keep
            pipelinechannel--key:
              componentInputParameter: key
            pipelinechannel--label:
              componentInputParameter: label
            pipelinechannel--max_fields:
              componentInputParameter: max_fields
            pipelinechannel--max_pairs:
              componentInputParameter: max_pairs
            pipelinechannel--memory:
              componentInputParameter: memory
            pipelinechannel--models:
              componentInputParameter: models
            pipelinechannel--objective:
              componentInputParameter: objective
            pipelinechannel--out:
              componentInputParameter: out
            pipelinechannel--positive:
              componentInputParameter: positive
            pipelinechannel--preset:
              componentInputParameter: preset
            pipelinechannel--related:
              componentInputParameter: related
            pipelinechannel--secret:
              componentInputParameter: secret
            pipelinechannel--seed:
              componentInputParameter: seed
            pipelinechannel--seeds:
              componentInputParameter: seeds
            pipelinechannel--separator:
              componentInputParameter: separator
            pipelinechannel--settings:
              componentInputParameter: settings
            pipelinechannel--spark_master:
              componentInputParameter: spark_master
            pipelinechannel--test:
              componentInputParameter: test
            pipelinechannel--time_column:
              componentInputParameter: time_column
            pipelinechannel--tolerations:
              componentInputParameter: tolerations
            pipelinechannel--tracking_uri:
              componentInputParameter: tracking_uri
            pipelinechannel--valid:
              componentInputParameter: valid
            pipelinechannel--weight:
              componentInputParameter: weight
            pipelinechannel--work_root:
              componentInputParameter: work_root
        taskInfo:
          name: exit-handler-1
      summarise:
        cachingOptions: {}
        componentRef:
          name: comp-summarise
        dependentTasks:
        - exit-handler-1
        inputs:
          parameters:
            job:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            out:
              componentInputParameter: out
            tracking_uri:
              componentInputParameter: tracking_uri
            work_root:
              componentInputParameter: work_root
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 2.0
          backoffMaxDuration: 604800s
          maxRetryCount: 2
        taskInfo:
          name: summarise
        triggerPolicy:
          strategy: ALL_UPSTREAM_TASKS_COMPLETED
  inputDefinitions:
    parameters:
      base_rate:
        defaultValue: ''
        description: The true share of positives, such as 0.068, if the data has another.
        isOptional: true
        parameterType: STRING
      categorical:
        defaultValue: ''
        description: Columns of numbers to treat as categories, with commas between
          them.
        isOptional: true
        parameterType: STRING
      cpu:
        defaultValue: '2'
        description: CPU cores for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      data:
        description: A CSV, TSV or Parquet file, folder or glob, or table:db.name.
        parameterType: STRING
      disk:
        defaultValue: 10Gi
        description: Scratch disk for each pod that handles the table without a GPU.
        isOptional: true
        parameterType: STRING
      drop:
        defaultValue: ''
        description: Columns to leave out, with commas between them.
        isOptional: true
        parameterType: STRING
      effort:
        defaultValue: ''
        description: 'Scales the time spent, from 0.1 to 10. Empty: 1.'
        isOptional: true
        parameterType: STRING
      gpu_count:
        defaultValue: 1.0
        description: GPUs for each training step, which uses them all; 0 trains on
          the CPU.
        isOptional: true
        parameterType: NUMBER_INTEGER
      gpu_type:
        defaultValue: nvidia.com/gpu
        description: The GPU's resource name in Kubernetes.
        isOptional: true
        parameterType: STRING
      horizon:
        defaultValue: ''
        description: How long a label takes to be known, such as 365d. Younger rows
          are left out.
        isOptional: true
        parameterType: STRING
      keep:
        defaultValue: ''
        description: Columns that the filters must keep, with commas between them.
        isOptional: true
        parameterType: STRING
      key:
        defaultValue: ''
        description: 'The column that names the client, where its rows recur. Empty:
          looked for.'
        isOptional: true
        parameterType: STRING
      label:
        description: The column to predict. It has classes, or is a number.
        parameterType: STRING
      max_fields:
        defaultValue: ''
        description: 'The most input columns that the model may have. Empty: 36, or
          more if they pay.'
        isOptional: true
        parameterType: STRING
      max_pairs:
        defaultValue: ''
        description: 'The most pairs of fields that the search may keep. Empty: 64.'
        isOptional: true
        parameterType: STRING
      memory:
        defaultValue: 8Gi
        description: Memory for each pod that handles the table.
        isOptional: true
        parameterType: STRING
      models:
        defaultValue: ''
        description: 'Models beside cell, with commas between them. Empty: 26, and
          CELL''s ablations.'
        isOptional: true
        parameterType: STRING
      objective:
        defaultValue: ''
        description: binary (the default), multiclass, or regression for a number.
        isOptional: true
        parameterType: STRING
      out:
        description: 'Where the result''s folder goes. If it may be empty: inside
          the work folder.'
        parameterType: STRING
      positive:
        defaultValue: ''
        description: The label's positive value, unless it is 1, yes or true.
        isOptional: true
        parameterType: STRING
      preset:
        defaultValue: ''
        description: 'paper takes the CELL paper''s constants. Empty: constants that
          suit the table.'
        isOptional: true
        parameterType: STRING
      related:
        defaultValue: ''
        description: Related tables, as NAME=DATA with commas between them.
        isOptional: true
        parameterType: STRING
      secret:
        defaultValue: cellpipe
        description: The Kubernetes secret with the S3 and MLflow variables.
        isOptional: true
        parameterType: STRING
      seed:
        defaultValue: ''
        description: 'Seeds the training, not the split. Empty: 0.'
        isOptional: true
        parameterType: STRING
      seeds:
        defaultValue: 3.0
        description: Runs of each model.
        isOptional: true
        parameterType: NUMBER_INTEGER
      separator:
        defaultValue: ''
        description: 'The separator of a text table, such as ; or tab. Empty: detected.'
        isOptional: true
        parameterType: STRING
      settings:
        defaultValue: ''
        description: 'Any other settings: a YAML file''s URI, or YAML text such as
          {dna: {steps: 500}}.'
        isOptional: true
        parameterType: STRING
      spark_master:
        defaultValue: ''
        description: 'spark://host:7077 or k8s://https://kubernetes.default.svc. Empty:
          the pod.'
        isOptional: true
        parameterType: STRING
      test:
        defaultValue: ''
        description: 'Test data. Empty: split off from the data, unless valid is given.'
        isOptional: true
        parameterType: STRING
      time_column:
        defaultValue: ''
        description: The column of each row's time. In training, the latest validate
          and test.
        isOptional: true
        parameterType: STRING
      tolerations:
        defaultValue:
        - effect: NoSchedule
          key: nvidia.com/gpu
          operator: Exists
        description: Tolerations of the training pods.
        isOptional: true
        parameterType: LIST
      tracking_uri:
        defaultValue: ''
        description: 'The MLflow server. Empty: the secret''s MLFLOW_TRACKING_URI.'
        isOptional: true
        parameterType: STRING
      valid:
        defaultValue: ''
        description: 'Validation data. Empty: split off from the data.'
        isOptional: true
        parameterType: STRING
      weight:
        defaultValue: ''
        description: The column that says how much each row counts.
        isOptional: true
        parameterType: STRING
      work_root:
        defaultValue: ''
        description: 'A folder that all pods reach, such as s3://bucket/work. Empty:
          the secret''s.'
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-encode:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-ingest:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-list-models:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-profile:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-screen:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
        exec-start-comparison:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
        exec-summarise:
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: secret
        exec-train-model:
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: shared-memory
          fieldPathAsEnv:
          - fieldPath: status.podIP
            name: CELLPIPE_POD_IP
          - fieldPath: metadata.name
            name: CELLPIPE_POD_NAME
          - fieldPath: metadata.namespace
            name: CELLPIPE_POD_NAMESPACE
          imagePullPolicy: IfNotPresent
          secretAsEnv:
          - keyToEnv:
            - envVar: CELLPIPE_SECRET_AWS_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: CELLPIPE_SECRET_AWS_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            - envVar: CELLPIPE_SECRET_AWS_SESSION_TOKEN
              secretKey: AWS_SESSION_TOKEN
            - envVar: CELLPIPE_SECRET_AWS_ENDPOINT_URL
              secretKey: AWS_ENDPOINT_URL
            - envVar: CELLPIPE_SECRET_AWS_DEFAULT_REGION
              secretKey: AWS_DEFAULT_REGION
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_URI
              secretKey: MLFLOW_TRACKING_URI
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: CELLPIPE_SECRET_MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            - envVar: CELLPIPE_SECRET_CELLPIPE_WORK_ROOT
              secretKey: CELLPIPE_WORK_ROOT
            - envVar: CELLPIPE_SECRET_PGPASSWORD
              secretKey: PGPASSWORD
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
