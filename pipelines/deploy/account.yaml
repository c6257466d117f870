# The identity of a pipeline's pods: kubectl apply --namespace NAME --filename account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cellpipe
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cellpipe
rules:
  # Argo reports each pod's result.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
  # Kubeflow's launcher finds its artifact store.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kfp-launcher]
    verbs: [get]
  # That ConfigMap may name any secret. To allow only yours, add resourceNames: [NAME]. As
  # Kubeflow ships, it is mlpipeline-minio-artifact.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # Spark's executors. Without a k8s:// master, leave out the rest.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, watch, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cellpipe
subjects:
  - kind: ServiceAccount
    name: cellpipe
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cellpipe
