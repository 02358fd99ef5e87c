# The kinds that sequences write. template.rs describes the templates.
parts:
  - &word {any: [a, b]}
  - &count {any: [1, 2]}
  - &flag {any: [true, false]}
  - &words {one: *word, two: *word, "example.com/three": *word}
  - &metadata
    labels: *words
    annotations: {note: {any: [a, "<b&>"]}}
    finalizers: [example.com/a, example.com/b, example.com/c, example.com/d]
    # No garbage collector can look these owners up, so none deletes their dependents.
    ownerReferences:
      - {apiVersion!: example.com/v1, kind!: Owner, name!: *word, uid!: "1"}
      - {apiVersion!: example.com/v1, kind!: Owner, name!: *word, uid!: "2", controller: *flag}
  - &status {any: ["True", "False"]}
  - &conditions
    - {type!: First, status!: *status, reason: *word}
    - {type!: Second, status!: *status, message: *word}
    - {type!: Third, status!: *status}
  - &fullConditions
    - {type!: First, status!: *status, reason!: A, message!: *word, lastTransitionTime!: "2025-01-01T00:00:00Z"}
    - {type!: Second, status!: *status, reason!: A, message!: "", lastTransitionTime!: "2025-01-01T00:00:00Z"}
  - &image {any: ["example.com/app:1", "example.com/app:2"]}
  - &containers
    some:
      - name!: main
        image!: *image
        args: [a, b]
        env:
          - {name!: A, value: *word}
          - {name!: "B<&", value: *word}
          - {name!: C, valueFrom!: {fieldRef!: {fieldPath!: metadata.name}}}
        ports:
          - {containerPort!: 80, name: {any: [http, web]}}
          - {containerPort!: 80, protocol!: UDP}
          - {containerPort!: 443, protocol: TCP, name: {any: [tls, https]}}
        resources: {limits: {cpu: {any: [1, "1", 1000m, 0.5]}, memory: 1Gi}}
        livenessProbe: {tcpSocket!: {port!: {any: [80, http]}}, periodSeconds: *count}
        securityContext: {runAsUser: *count, capabilities: {drop: [ALL]}}
      - {name!: side, image!: *image, stdin: *flag}
  - &volumes
    - {name!: a, emptyDir: {medium: Memory}}
    - {name!: b, configMap!: {name!: *word, optional: *flag}}
  - &selector {matchLabels!: {app!: a}}
  - &podTemplate
    metadata!: {labels!: {app!: a, tier: *word}}
    spec!:
      containers!: *containers
      volumes: *volumes
      nodeSelector: *words
      hostNetwork: false
      tolerations: [{key!: a, operator!: Exists}, {key!: b, value: *word}]
      imagePullSecrets: [{name!: a}, {name!: b}]
  - &jobSpec
    parallelism: *count
    suspend: true
    template!: {spec!: {restartPolicy!: Never, containers!: {all: [{name!: main, image!: "example.com/app:1"}]}}}
  - &target {apiVersion!: apps/v1, kind!: Deployment, name!: *word}
  - &backend {service!: {name!: *word, port!: {number!: *count}}}
  - &balancer {ingress: [{ip!: 192.0.2.1}, {hostname!: example.com}]}

subjects:
  - kind: ConfigMap
    resource: configmaps
    variants:
      - version: v1
        template: {metadata: *metadata, data: {a: *word, b: *word, c: *word}, binaryData: {d: {any: [YQ==, Yg==]}}}
  - kind: Secret
    resource: secrets
    variants:
      - version: v1
        template: {metadata: *metadata, type: Opaque, data: {a: {any: [YQ==, Yg==]}}, stringData: {a: *word, b: *word}}
  - kind: ServiceAccount
    resource: serviceaccounts
    variants:
      - version: v1
        template:
          metadata: *metadata
          secrets: [{name!: a, namespace: *word}, {name!: b}, {name!: c}]
          imagePullSecrets: [{name!: a}, {name!: b}]
          automountServiceAccountToken: *flag
  - kind: Deployment
    resource: deployments
    subresources: [status, scale]
    variants:
      - version: apps/v1
        template:
          metadata: *metadata
          spec!:
            replicas: {any: [0, 1, 2]}
            selector!: *selector
            template!: *podTemplate
            paused: *flag
            strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: {any: [1, 50%]}}}
          status: {replicas: *count, conditions: *conditions}
  - kind: StatefulSet
    resource: statefulsets
    subresources: [status, scale]
    variants:
      - version: apps/v1
        template:
          metadata: *metadata
          spec!: {replicas: *count, selector!: *selector, template!: *podTemplate, minReadySeconds: *count}
          status: {replicas: *count, conditions: *conditions}
  - kind: DaemonSet
    resource: daemonsets
    subresources: [status]
    variants:
      - version: apps/v1
        template:
          metadata: *metadata
          spec!: {selector!: *selector, template!: *podTemplate}
          status: {numberReady: *count, conditions: *conditions}
  - kind: ReplicationController
    resource: replicationcontrollers
    subresources: [status, scale]
    variants:
      - version: v1
        template:
          metadata: *metadata
          spec!: {replicas: *count, selector: {app!: a}, template!: *podTemplate}
          status: {replicas: *count}
  - kind: CronJob
    resource: cronjobs
    subresources: [status]
    variants:
      - version: batch/v1
        template:
          metadata: *metadata
          spec!: {schedule!: {any: ["@daily", "@hourly"]}, suspend: *flag, jobTemplate!: {spec!: *jobSpec}}
          status: {active: [{name!: a}, {name!: b}], lastScheduleTime: "2025-01-01T00:00:00Z"}
  - kind: Pod
    resource: pods
    subresources: [status, status, resize, ephemeralcontainers]
    variants:
      - version: v1
        template:
          metadata: *metadata
          spec!:
            containers!:
              all:
                - name!: main
                  image!: *image
                  resources!: {requests!: {cpu!: {any: [100m, 100m, 100m, 100m, 200m]}}}
                - {name!: side, image!: "example.com/app:1"}
            tolerations!: {all: [{key!: a, operator!: Exists}]}
            ephemeralContainers: {any: [null, null, null, null, {all: [{name!: debug, image!: "example.com/app:1"}]}]}
          status: {message: *word, conditions: *conditions, podIPs: {all: [{ip!: 192.0.2.1}]}}
  - kind: Service
    resource: services
    subresources: [status]
    variants:
      - version: v1
        template:
          metadata: *metadata
          spec!:
            type: {any: [ClusterIP, NodePort, LoadBalancer]}
            selector: *words
            sessionAffinity: {any: [None, ClientIP]}
            ports!:
              some:
                - {name!: http, port!: 80, targetPort: {any: [8080, web]}}
                - {name!: dns, port!: 53, protocol!: UDP}
                - {name!: tls, port!: 443, protocol: TCP, appProtocol: *word}
          status: {conditions: *fullConditions}
  - kind: HorizontalPodAutoscaler
    resource: horizontalpodautoscalers
    subresources: [status]
    variants:
      - version: autoscaling/v1
        template:
          metadata: *metadata
          spec!:
            scaleTargetRef!: *target
            minReplicas: *count
            maxReplicas!: {any: [3, 4]}
            targetCPUUtilizationPercentage: {any: [50, 60]}
          status: {currentReplicas: *count, desiredReplicas: *count, currentCPUUtilizationPercentage: *count}
      - version: autoscaling/v2
        template:
          metadata: *metadata
          spec!:
            scaleTargetRef!: *target
            minReplicas: *count
            maxReplicas!: {any: [3, 4]}
            metrics:
              - {type!: Resource, resource!: {name!: cpu, target!: {type!: Utilization, averageUtilization!: 50}}}
              - {type!: Resource, resource!: {name!: memory, target!: {type!: AverageValue, averageValue!: 1Gi}}}
            behavior: {scaleDown: {stabilizationWindowSeconds: *count}}
          status: {desiredReplicas: *count, conditions: *conditions}
  - kind: Event
    resource: events
    variants:
      - version: v1
        template:
          metadata: *metadata
          eventTime!: &instant "2025-01-01T00:00:00.000000Z"
          involvedObject!: &regarding {kind!: Pod, namespace!: a, name!: a}
          message!: {any: [a, a, a, b]}
          action!: a
          reason!: a
          type!: Normal
          reportingComponent!: example.com/a
          reportingInstance!: a
          series: &series {count!: {any: [2, 3]}, lastObservedTime!: *instant}
      - version: events.k8s.io/v1
        template:
          metadata: *metadata
          eventTime!: *instant
          regarding!: *regarding
          note!: {any: [a, a, a, b]}
          action!: a
          reason!: a
          type!: Normal
          reportingController!: example.com/a
          reportingInstance!: a
          series: *series
  - kind: PodDisruptionBudget
    resource: poddisruptionbudgets
    subresources: [status]
    variants:
      - version: policy/v1
        template:
          metadata: *metadata
          spec: {minAvailable: {any: [1, 50%]}, selector: {matchLabels: *words}}
          status: {currentHealthy: *count, conditions: *fullConditions}
  - kind: PersistentVolumeClaim
    resource: persistentvolumeclaims
    subresources: [status]
    variants:
      - version: v1
        template:
          metadata: *metadata
          spec!: {accessModes!: {all: [ReadWriteOnce]}, resources!: {requests!: {storage!: 1Gi}}}
          status: {capacity: {storage: 1Gi}, conditions: *conditions}
  - kind: Ingress
    resource: ingresses
    subresources: [status]
    variants:
      - version: networking.k8s.io/v1
        template:
          metadata: *metadata
          spec!: {defaultBackend!: *backend, tls: [{secretName!: a}, {secretName!: b}]}
          status: {loadBalancer: *balancer}
  - kind: Node
    resource: nodes
    cluster: true
    subresources: [status]
    variants:
      - version: v1
        template:
          metadata: *metadata
          spec: {unschedulable: *flag, taints: [{key!: a, effect!: NoSchedule}, {key!: b, effect!: NoSchedule}]}
          status:
            capacity: {cpu: *count, pods: "10"}
            conditions: *conditions
            addresses: [{type!: InternalIP, address!: {any: [192.0.2.1, 192.0.2.2]}}, {type!: Hostname, address!: a}]
            nodeInfo: {kubeletVersion: *word}
  - kind: ClusterRole
    resource: clusterroles
    cluster: true
    variants:
      - version: rbac.authorization.k8s.io/v1
        template:
          metadata: *metadata
          rules: [{verbs!: {some: [get, list]}, apiGroups!: {all: [example.com]}, resources!: {some: [a, b]}}]
