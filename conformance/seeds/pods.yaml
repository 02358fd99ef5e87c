apiVersion: v1
kind: Pod
metadata: {name: minimal}
spec:
  containers: [{name: app, image: example.com/app}]
---
apiVersion: v1
kind: Pod
metadata: {name: running}
spec:
  nodeName: node-a
  restartPolicy: OnFailure
  readinessGates: [{conditionType: example.com/ready}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}, {name: nic, resourceClaimName: nic}]
  initContainers: [{name: init, image: "example.com/init:1"}]
  containers:
    - {name: app, image: "example.com/app:1", resources: {requests: {cpu: 100m}, limits: {example.com/gpu: 1}, claims: [{name: gpu, request: one}, {name: nic}]}}
status:
  observedGeneration: 1
  phase: Running
  message: up
  reason: Started
  hostIP: 192.0.2.1
  hostIPs: [{ip: 192.0.2.1}, {ip: "2001:db8::1"}]
  podIP: 10.0.0.1
  podIPs: [{ip: 10.0.0.1}, {ip: "fd00::1"}]
  startTime: "2025-01-01T00:00:00Z"
  qosClass: Burstable
  resize: InProgress
  conditions:
    - {type: Ready, status: "True", observedGeneration: 1, reason: Up, message: up, lastProbeTime: "2025-01-01T00:00:00Z", lastTransitionTime: "2025-01-01T00:00:00Z"}
  allocatedResources: {cpu: 100m}
  resources: {requests: {cpu: 100m}}
  resourceClaimStatuses: [{name: gpu, resourceClaimName: running-gpu}]
  extendedResourceClaimStatus: {resourceClaimName: extended, requestMappings: [{containerName: app, resourceName: example.com/gpu, requestName: one}]}
  initContainerStatuses:
    - name: init
      state: {terminated: {exitCode: 0, reason: Completed, startedAt: "2025-01-01T00:00:00Z", finishedAt: "2025-01-01T00:00:01Z"}}
  ephemeralContainerStatuses: [{name: debug, state: {waiting: {reason: Pulling, message: pulling}}}]
  containerStatuses:
    - name: app
      ready: true
      started: true
      restartCount: 1
      image: "example.com/app:1"
      imageID: id
      containerID: "runtime://1"
      state: {running: {startedAt: "2025-01-01T00:00:02Z"}}
      lastState: {terminated: {exitCode: 137, signal: 9, message: killed, containerID: "runtime://0"}}
      allocatedResources: {cpu: 100m}
      resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}
      volumeMounts: [{name: data, mountPath: /data, readOnly: true, recursiveReadOnly: Disabled}]
      user: {linux: {uid: 1, gid: 2, supplementalGroups: [3]}}
      allocatedResourcesStatus: [{name: "claim:gpu/one", resources: [{resourceID: a, health: Healthy, message: fine}]}]
      stopSignal: SIGTERM
---
apiVersion: v1
kind: Pod
metadata: {name: process}
spec:
  serviceAccountName: app
  serviceAccount: app
  automountServiceAccountToken: false
  activeDeadlineSeconds: 600
  terminationGracePeriodSeconds: 20
  enableServiceLinks: false
  imagePullSecrets: [{name: registry}]
  containers:
    - name: app
      image: "example.com/app:latest"
      imagePullPolicy: Never
      command: [app]
      args: [--serve]
      workingDir: /srv
      stdin: true
      stdinOnce: true
      tty: true
      terminationMessagePath: /tmp/end
      terminationMessagePolicy: FallbackToLogsOnError
      ports: [{name: http, containerPort: 80, hostPort: 8080, hostIP: 192.0.2.1}, {containerPort: 53, protocol: UDP}]
      envFrom: [{prefix: A_, configMapRef: {name: settings, optional: true}}, {secretRef: {name: keys, optional: false}}]
      env:
        - {name: PLAIN, value: text}
        - {name: FIELD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['app']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {containerName: app, resource: limits.cpu, divisor: 1m}}}
        - {name: SETTING, valueFrom: {configMapKeyRef: {name: settings, key: a, optional: true}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a, optional: true}}}
---
apiVersion: v1
kind: Pod
metadata: {name: probes}
spec:
  initContainers:
    - name: sidecar
      image: "example.com/proxy:1"
      restartPolicy: Always
      startupProbe: {exec: {command: [check]}, failureThreshold: 30}
      lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {tcpSocket: {port: 80}}}
  containers:
    - name: app
      image: "example.com/app:1"
      restartPolicy: Never
      restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
      livenessProbe:
        httpGet: {path: /live, port: http, host: localhost, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
        initialDelaySeconds: 1
        timeoutSeconds: 2
        periodSeconds: 3
        terminationGracePeriodSeconds: 5
      readinessProbe: {grpc: {port: 9000, service: ready}, successThreshold: 2}
      startupProbe: {tcpSocket: {port: 80, host: localhost}}
      lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 5}}, stopSignal: SIGINT}
---
apiVersion: v1
kind: Pod
metadata: {name: resources}
spec:
  runtimeClassName: differential
  overhead: {cpu: 10m}
  resources: {limits: {cpu: "4", memory: 2Gi}, requests: {cpu: "2"}}
  initContainers: [{name: init, image: "example.com/init:1", resources: {requests: {cpu: "1"}}}]
  containers:
    - name: app
      image: "example.com/app:1"
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
      resources:
        limits: {cpu: "1", memory: 1Gi, ephemeral-storage: 1G, hugepages-2Mi: 4Mi, example.com/gpu: "1"}
        requests: {cpu: 500m, memory: 512Mi}
---
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  hostNetwork: true
  hostPID: true
  hostIPC: true
  dnsPolicy: ClusterFirstWithHostNet
  containers:
    - {name: app, image: "example.com/app:1", ports: [{containerPort: 80}], resources: {limits: {cpu: "1", memory: 1Gi}}, securityContext: {privileged: true}}
---
apiVersion: v1
kind: Pod
metadata: {name: linux}
spec:
  os: {name: linux}
  hostUsers: false
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    runAsNonRoot: true
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    supplementalGroupsPolicy: Strict
    seLinuxOptions: {user: u, role: r, type: t, level: s0}
    seLinuxChangePolicy: Recursive
    seccompProfile: {type: Localhost, localhostProfile: profiles/app.json}
    appArmorProfile: {type: RuntimeDefault}
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
  containers:
    - name: app
      image: "example.com/app:1"
      securityContext:
        capabilities: {add: [NET_ADMIN], drop: [ALL]}
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        runAsUser: 1001
        runAsGroup: 1001
        runAsNonRoot: true
        procMount: Unmasked
        seLinuxOptions: {level: s0}
        seccompProfile: {type: RuntimeDefault}
        appArmorProfile: {type: Localhost, localhostProfile: app}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
  containers:
    - name: app
      image: "example.com/app:1"
      securityContext: {windowsOptions: {hostProcess: true, gmsaCredentialSpecName: account, gmsaCredentialSpec: "{}", runAsUserName: app}}
---
apiVersion: v1
kind: Pod
metadata:
  name: annotated
  annotations:
    container.apparmor.security.beta.kubernetes.io/app: localhost/app
    container.seccomp.security.alpha.kubernetes.io/app: runtime/default
    seccomp.security.alpha.kubernetes.io/pod: localhost/app.json
    controller.kubernetes.io/pod-deletion-cost: "-5"
spec:
  hostname: web
  subdomain: shop
  setHostnameAsFQDN: true
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53], searches: [example.com.], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.com]}]
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: nodes}
spec:
  schedulerName: custom
  schedulingGates: [{name: example.com/quota}]
  priorityClassName: differential
  priority: 100
  preemptionPolicy: Never
  runtimeClassName: differential
  nodeSelector: {disk: ssd}
  tolerations:
    - {key: dedicated, operator: Equal, value: web, effect: NoSchedule}
    - {operator: Exists, effect: NoExecute, tolerationSeconds: 60}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: zone, operator: In, values: [a]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-b]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: neighbours, labels: {app: web, revision: "1", tenant: a}}
spec:
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaces: [shop], matchLabelKeys: [revision]}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, podAffinityTerm: {topologyKey: rack, namespaceSelector: {matchLabels: {team: a}}}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: host, labelSelector: {matchExpressions: [{key: tenant, operator: Exists}]}, mismatchLabelKeys: [tenant]}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: zone, labelSelector: {}}}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: zone
      whenUnsatisfiable: DoNotSchedule
      minDomains: 2
      nodeAffinityPolicy: Honor
      nodeTaintsPolicy: Ignore
      labelSelector: {matchLabels: {app: web}}
      matchLabelKeys: [revision]
    - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: mounts}
spec:
  volumes:
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: disk, persistentVolumeClaim: {claimName: disk, readOnly: true}}
    - {name: picture, image: {reference: "example.com/data:1", pullPolicy: Always}}
    - {name: driver, csi: {driver: csi.example.com, readOnly: true, fsType: ext4, volumeAttributes: {a: b}, nodePublishSecretRef: {name: keys}}}
    - name: own
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {app: web}, annotations: {note: a}}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 1Gi}, limits: {storage: 2Gi}}
            selector: {matchLabels: {disk: ssd}}
            storageClassName: fast
            volumeAttributesClassName: gold
            volumeMode: Block
            volumeName: disk
            dataSource: {apiGroup: example.com, kind: Snapshot, name: last}
            dataSourceRef: {apiGroup: example.com, kind: Snapshot, name: last}
  containers:
    - name: app
      image: "example.com/app:1"
      volumeMounts:
        - {name: scratch, mountPath: /tmp, subPath: app, mountPropagation: HostToContainer}
        - {name: host, mountPath: /logs, subPathExpr: $(NAME), readOnly: true, recursiveReadOnly: IfPossible}
        - {name: picture, mountPath: /picture}
      volumeDevices: [{name: disk, devicePath: /dev/disk}, {name: own, devicePath: /dev/own}]
---
apiVersion: v1
kind: Pod
metadata: {name: files}
spec:
  serviceAccountName: app
  volumes:
    - {name: keys, secret: {secretName: keys, defaultMode: 256, optional: true, items: [{key: a, path: a, mode: 256}]}}
    - {name: settings, configMap: {name: settings, optional: true, items: [{key: a, path: etc/a}]}}
    - name: self
      downwardAPI:
        defaultMode: 420
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}, mode: 292}
          - {path: memory, resourceFieldRef: {containerName: app, resource: requests.memory, divisor: 1Mi}}
    - name: all
      projected:
        defaultMode: 420
        sources:
          - secret: {name: keys, optional: true, items: [{key: a, path: a}]}
          - configMap: {name: settings, optional: false, items: [{key: b, path: b}]}
          - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
          - serviceAccountToken: {path: token, audience: api, expirationSeconds: 600}
          - clusterTrustBundle: {signerName: example.com/ca, labelSelector: {}, optional: true, path: ca}
          - podCertificate: {signerName: example.com/ca, keyType: ED25519, maxExpirationSeconds: 3600, credentialBundlePath: pair}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: networked-disks}
spec:
  volumes:
    - {name: nfs, nfs: {server: nfs.example.com, path: /export, readOnly: true}}
    - name: iscsi
      iscsi:
        targetPortal: "192.0.2.1:3260"
        portals: ["192.0.2.2:3260"]
        iqn: "iqn.2001-04.com.example:disk"
        initiatorName: eui.0123456789abcdef
        lun: 1
        fsType: ext4
        chapAuthDiscovery: true
        chapAuthSession: true
        secretRef: {name: keys}
    - {name: fc, fc: {targetWWNs: [500a0982991b8dc5], lun: 2, fsType: ext4, readOnly: true}}
    - {name: wwid, fc: {wwids: [3600508b400105e21]}}
    - {name: gluster, glusterfs: {endpoints: gluster, path: volume, readOnly: true}}
    - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: disk, fsType: ext4, secretRef: {name: keys}}}
    - {name: ceph, cephfs: {monitors: ["192.0.2.1:6789"], path: /, user: admin, secretFile: /etc/key, secretRef: {name: keys}}}
    - {name: quobyte, quobyte: {registry: "a.example.com:7861,b.example.com:7861", volume: v, user: u, group: g, tenant: t}}
    - {name: git, gitRepo: {repository: "https://example.com/repo.git", revision: main, directory: .}}
    - {name: flex, flexVolume: {driver: example.com/flex, fsType: ext4, options: {size: "1"}, secretRef: {name: keys}}}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: vendor-disks}
spec:
  volumes:
    - {name: gce, gcePersistentDisk: {pdName: disk, fsType: ext4, partition: 1, readOnly: true}}
    - {name: aws, awsElasticBlockStore: {volumeID: vol-1, fsType: ext4, partition: 1, readOnly: true}}
    - {name: cinder, cinder: {volumeID: "1", fsType: ext4, secretRef: {name: keys}}}
    - {name: flocker, flocker: {datasetName: data}}
    - {name: flocker-id, flocker: {datasetUUID: "1"}}
    - {name: share, azureFile: {secretName: keys, shareName: share, readOnly: true}}
    - {name: blob, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd"}}
    - {name: managed, azureDisk: {diskName: disk, diskURI: /subscriptions/1, kind: Managed, cachingMode: None, fsType: xfs, readOnly: true}}
    - {name: vsphere, vsphereVolume: {volumePath: disk.vmdk, fsType: ext4, storagePolicyName: gold, storagePolicyID: "1"}}
    - {name: photon, photonPersistentDisk: {pdID: "1", fsType: ext4}}
    - {name: portworx, portworxVolume: {volumeID: "1", fsType: ext4, readOnly: true}}
    - {name: scale, scaleIO: {gateway: "https://example.com", system: s, volumeName: v, secretRef: {name: keys}, sslEnabled: true, protectionDomain: d, storagePool: p}}
    - {name: storageos, storageos: {volumeName: v, volumeNamespace: shop, fsType: ext4, secretRef: {name: keys}}}
  containers: [{name: app, image: "example.com/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: recent}
spec:
  hostnameOverride: other
  restartPolicy: Never
  automountServiceAccountToken: false
  volumes:
    - {name: shared, emptyDir: {}}
    - {name: model, image: {reference: "example.com/model:1"}}
    - name: identity
      projected:
        sources:
          - clusterTrustBundle: {signerName: example.com/signer, labelSelector: {matchLabels: {a: b}}, path: roots}
          - clusterTrustBundle: {name: "example.com:signer:one", optional: true, path: root}
          - podCertificate: {signerName: example.com/signer, keyType: ED25519, keyPath: key, userAnnotations: {example.com/a: b}}
  initContainers:
    - {name: init, image: "example.com/init:1", restartPolicy: OnFailure}
  containers:
    - name: app
      image: "example.com/app:1"
      restartPolicy: Never
      restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
      env: [{name: MODE, valueFrom: {secretKeyRef: {name: keys, key: a}}}]
      volumeMounts: [{name: model, mountPath: /model, subPath: weights}]
status:
  nominatedNodeName: node-a
  containerStatuses: [{name: app, state: {terminated: {exitCode: 42}}}]
