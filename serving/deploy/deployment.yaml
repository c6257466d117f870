# Put your registry before the image's name. For a GPU: cellpipe-serve-cuda, --device cuda,
# and a limit of nvidia.com/gpu: 1.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cellpipe
spec:
  replicas: 2
  selector:
    matchLabels: {app: cellpipe}
  template:
    metadata:
      labels: {app: cellpipe}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: serve
          image: cellpipe-serve:0.2.0
          imagePullPolicy: Always
          args: ["models:/cellpipe@champion"]
          envFrom:
            - secretRef: {name: cellpipe}
          ports:
            - {name: http, containerPort: 8080}
          # Room for two versions at once, during a swap.
          resources:
            requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            timeoutSeconds: 5
          # The Service must stop sending before the port closes.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: Service
metadata:
  name: cellpipe
spec:
  selector: {app: cellpipe}
  ports:
    - {name: http, port: 80, targetPort: http}
