# The PodSecurity plugin. The reference reads a namespace's labels from a cache, hence each first step is repeated.
let:
  try: <core>/pods?dryRun=All
  container: {name: c, image: i}
  pod: {metadata: {name: a}, spec: {serviceAccountName: runner, schedulerName: none, containers: [<container>]}}
  confined: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  hostNetwork: {spec: {hostNetwork: true}}
  remapped: {spec: {hostUsers: false, securityContext: {runAsUser: 0}, containers: [{name: c, image: i, securityContext: {procMount: Unmasked}}]}}
  sysctls: {spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_notsent_lowat, value: "1"}, {name: net.ipv4.tcp_slow_start_after_idle, value: "1"}]}}}
setup:
- {do: POST <core>/serviceaccounts, body: {metadata: {name: runner}}}
cases:
- name: baseline
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  - do: POST <try>
    from: <pod>
    body: <hostNetwork>
    eventually: true
    fails: 403 Forbidden
    message: 'pods "a" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)'
  - {do: POST <try>, body: <pod>, warnings: []}
  - do: POST <try>
    from: <pod>
    fails: 403 Forbidden
    each:
    - body: {spec: {volumes: [{name: v, hostPath: {path: /}}], securityContext: {sysctls: [{name: kernel.sem, value: "1"}]}}}
      message: '...: hostPath volumes (volume "v"), forbidden sysctls (kernel.sem)'
    - body: {spec: {containers: [{name: c, image: i, ports: [{containerPort: 80, hostPort: 80}], securityContext: {privileged: true}}]}}
      message: '...: hostPort (container "c" uses hostPort 80), privileged (container "c" must not set securityContext.privileged=true)'
    - body: {spec: {initContainers: [{name: i, image: i, securityContext: {capabilities: {add: [CHOWN, SYS_ADMIN]}}}]}}
      message: '...: non-default capabilities (container "i" must not include "SYS_ADMIN" in securityContext.capabilities.add)'
    - body: {spec: {securityContext: {appArmorProfile: {type: Unconfined}, seccompProfile: {type: Unconfined}}}}
      message: '...AppArmor profile (pod must not set AppArmor profile type to "Unconfined"), seccompProfile (pod must not set...'
    - body: {spec: {securityContext: {seLinuxOptions: {type: spc_t, user: u}}}}
      message: '...: seLinuxOptions (pod set forbidden securityContext.seLinuxOptions: type "spc_t"; user may not be set)'
    - body: {spec: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}}
      message: "...hostProcess (pod must not set securityContext.windowsOptions.hostProcess=true)"
    - body: {spec: {containers: [{name: c, image: i, livenessProbe: {tcpSocket: {host: example.com, port: 1}}}]}}
      message: '...: probe or lifecycle host (container "c" uses probe or lifecycle host "example.com")'

- name: restricted
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}}}
  - do: POST <try>
    body: <pod>
    eventually: true
    fails: 403 Forbidden
    message: >-
      pods "a" is forbidden: violates PodSecurity "restricted:latest":
      allowPrivilegeEscalation != false (container "c" must set securityContext.allowPrivilegeEscalation=false),
      unrestricted capabilities (container "c" must set securityContext.capabilities.drop=["ALL"]),
      runAsNonRoot != true (pod or container "c" must set securityContext.runAsNonRoot=true),
      seccompProfile (pod or container "c" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")
  - do: POST <try>
    from: {metadata: {name: a}, spec: {serviceAccountName: runner, containers: [{name: c, image: i, securityContext: <confined>}]}}
    each:
    - body: {}
    - body: {spec: {os: {name: windows}, containers: [<container>], securityContext: {runAsNonRoot: true}}}
    - body: {spec: {securityContext: {runAsUser: 0}, volumes: [{name: v, nfs: {server: s, path: /}}]}}
      fails: 403 Forbidden
      message: '...: restricted volume types (volume "v" uses restricted volume type "nfs"), runAsUser=0 (pod must not set runAsUser=0)'

- name: a pinned version has that release's rules
  steps:
  - do: PATCH <core>
    body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.7}}}
  - do: POST <try>
    body: <pod>
    eventually: true
    fails: 403 Forbidden
    message: '..."restricted:v1.7": runAsNonRoot != true (pod or container "c" must set securityContext.runAsNonRoot=true)'

- name: baseline lets a user namespace unmask proc
  since: "1.35"
  variants: {v1.35: {version: v1.35}, latest: {version: latest}}
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: <version>}}}}
  - {do: POST <try>, from: <pod>, body: <hostNetwork>, eventually: true, fails: 403 Forbidden}
  - {do: POST <try>, from: <pod>, body: <remapped>}

- name: v1.34 makes no exception for a user namespace
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.34}}}}
  - do: POST <try>
    from: <pod>
    body: <remapped>
    eventually: true
    fails: 403 Forbidden
    message: '...: procMount (container "c" must not set securityContext.procMount to "Unmasked")'

- name: restricted lets a user namespace run as root, but not unmask proc
  since: "1.35"
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: latest}}}}
  - do: POST <try>
    from: <pod>
    body: <remapped>
    eventually: true
    fails: 403 Forbidden
    message: >-
      ...drop=["ALL"]), procMount (container "c" must not set securityContext.procMount to "Unmasked"),
      seccompProfile (pod or container...

- name: v1.37 allows two more sysctls
  since: "1.37"
  variants: {v1.37: {version: v1.37}, latest: {version: latest}}
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: <version>}}}}
  - {do: POST <try>, from: <pod>, body: <hostNetwork>, eventually: true, fails: 403 Forbidden}
  - {do: POST <try>, from: <pod>, body: <sysctls>}

- name: v1.36 does not allow them
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.36}}}}
  - do: POST <try>
    from: <pod>
    body: <sysctls>
    eventually: true
    fails: 403 Forbidden
    message: "...: forbidden sysctls (net.ipv4.tcp_notsent_lowat, net.ipv4.tcp_slow_start_after_idle)"

- name: no level is later than the minor that is served
  until: "1.36"
  variants: {v1.37: {version: v1.37}, latest: {version: latest}}
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: <version>}}}}
  - do: POST <try>
    from: <pod>
    body: <sysctls>
    eventually: true
    fails: 403 Forbidden
    message: "...: forbidden sysctls (net.ipv4.tcp_notsent_lowat, net.ipv4.tcp_slow_start_after_idle)"

- name: a workload is only warned
  steps:
  - {do: PATCH <core>, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  - do: POST /apis/batch/v1/namespaces/<ns>/cronjobs?dryRun=All
    body:
      metadata: {name: a}
      spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {hostPID: true, restartPolicy: Never, containers: [<container>]}}}}}
    eventually: true
    warnings: ['would violate PodSecurity "baseline:latest": host namespaces (hostPID=true)']

- name: a stricter level names the pods that break it, and leaves them editable
  steps:
  - {do: POST <core>/pods, from: <pod>, body: {metadata: {name: p<it>}, spec: {hostNetwork: true}}, for: 3}
  - do: PATCH <core>
    body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}
    warnings:
    - existing pods in namespace "<ns>" violate the new PodSecurity enforce level "baseline:latest"
    - "p0 (and 2 other pods): host namespaces"
  - {do: PATCH <core>/pods/p0?dryRun=All, type: strategic, body: {spec: {containers: [{name: c, image: j}]}}, fails: 403 Forbidden, eventually: true}
  - {do: PATCH <core>/pods/p0/ephemeralcontainers, body: {spec: {ephemeralContainers: [{name: e, image: i}]}}, fails: 403 Forbidden}
  - {do: PATCH <core>/pods/p0, body: {metadata: {labels: {a: b}}}}

- name: labels are checked
  steps:
  - do: PATCH <core>
    body: {metadata: {labels: {pod-security.kubernetes.io/enforce: strict, pod-security.kubernetes.io/warn-version: v1.01}}}
    invalid:
    - Invalid metadata.labels[pod-security.kubernetes.io/enforce]
    - Invalid metadata.labels[pod-security.kubernetes.io/warn-version]
