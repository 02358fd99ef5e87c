apiVersion: v1
kind: Node
metadata:
  name: tainted
spec:
  podCIDR: 10.1.0.0/24
  podCIDRs: [10.1.0.0/24, 'fd00:1::/64']
  providerID: example://1
  unschedulable: true
  taints:
  - {key: example.com/gpu, value: 'true', effect: NoSchedule}
  - {key: drain, effect: NoExecute, timeAdded: '2025-01-01T00:00:00Z'}
---
apiVersion: v1
kind: Node
metadata:
  name: reporting
status:
  capacity: {cpu: '4', memory: 8Gi, pods: '110', example.com/gpu: '1'}
  allocatable: {cpu: 3500m, pods: '110'}
  phase: Running
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2025-01-01T00:00:00Z', lastTransitionTime: '2025-01-01T00:00:00Z',
    reason: KubeletReady, message: ready}
  addresses:
  - {type: InternalIP, address: 192.0.2.1}
  - {type: Hostname, address: a}
---
apiVersion: v1
kind: Node
metadata:
  name: described
status:
  daemonEndpoints:
    kubeletEndpoint: {Port: 10250}
  nodeInfo:
    machineID: m
    systemUUID: s
    bootID: b
    kernelVersion: 6.1.0
    osImage: Linux
    containerRuntimeVersion: containerd://2.0.0
    kubeletVersion: v1.34.0
    kubeProxyVersion: v1.34.0
    operatingSystem: linux
    architecture: amd64
    swap: {capacity: 1024}
  images:
  - names: ['example.com/app:1']
    sizeBytes: 100
  volumesInUse: [kubernetes.io/csi/a]
  volumesAttached:
  - {name: kubernetes.io/csi/a, devicePath: /dev/sdb}
  runtimeHandlers:
  - name: runc
    features: {recursiveReadOnlyMounts: true, userNamespaces: true}
  features: {supplementalGroupsPolicy: true}
---
apiVersion: v1
kind: Node
metadata:
  name: legacy
  annotations: {scheduler.alpha.kubernetes.io/taints: '[{"key":"a","effect":"NoSchedule"}]', scheduler.alpha.kubernetes.io/preferAvoidPods: '{"preferAvoidPods":[{"podSignature":{"podController":{"controller":true}}}]}'}
spec:
  externalID: a
  configSource:
    configMap: {namespace: default, name: kubelet, uid: u, resourceVersion: '1', kubeletConfigKey: config}
status:
  config:
    assigned:
      configMap: {namespace: default, name: kubelet, uid: u, resourceVersion: '1', kubeletConfigKey: config}
    active:
      configMap: {namespace: default, name: kubelet, uid: u, resourceVersion: '1', kubeletConfigKey: config}
    lastKnownGood:
      configMap: {namespace: default, name: kubelet, uid: u, resourceVersion: '1', kubeletConfigKey: config}
    error: none
