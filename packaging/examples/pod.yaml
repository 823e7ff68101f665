# Profiles an application without changing its image. Set the two images and the endpoint.
#   kubectl exec checkout -- /ringprof/ringprof status
apiVersion: v1
kind: ConfigMap
metadata:
  name: ringprof
data:
  # Running JVMs follow changes to this file.
  ringprof.conf: |
    ring.dir = /run/ringprof
    store.dir = /var/lib/ringprof/store
    retention.size = 256MiB
    otlp.endpoint = http://collector:4318
---
apiVersion: v1
kind: Pod
metadata:
  name: checkout
  labels:
    app.kubernetes.io/name: checkout
spec:
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
  initContainers:
    - name: ringprof
      image: ringprof:0.2.0
      args: [install, /ringprof]
      securityContext: &restricted
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: ringprof, mountPath: /ringprof}
  containers:
    - name: checkout
      image: checkout:latest
      securityContext: *restricted
      env:
        # Here and not in the image, whose build steps would inherit it.
        - name: JAVA_TOOL_OPTIONS
          value: -agentpath:/ringprof/libringprof.so
        - name: OTEL_SERVICE_NAME
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/name']"}}
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        - name: OTEL_RESOURCE_ATTRIBUTES
          value: k8s.pod.name=$(POD_NAME),k8s.namespace.name=$(POD_NAMESPACE),k8s.node.name=$(NODE_NAME)
      volumeMounts:
        - {name: ringprof, mountPath: /ringprof, readOnly: true}
        - {name: ringprof-settings, mountPath: /etc/ringprof, readOnly: true}
        - {name: ringprof-rings, mountPath: /run/ringprof}
        - {name: ringprof-store, mountPath: /var/lib/ringprof}
  volumes:
    - {name: ringprof, emptyDir: {}}
    - {name: ringprof-settings, configMap: {name: ringprof}}
    # These two outlive the container, so the restarted JVM recovers the last seconds of a killed one.
    - {name: ringprof-rings, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
    - {name: ringprof-store, emptyDir: {sizeLimit: 512Mi}}
