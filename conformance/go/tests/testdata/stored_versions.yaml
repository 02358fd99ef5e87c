# Objects whose reading depends on particular values. They get their names from the test.
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
spec: {minAvailable: 1, selector: {}}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
spec: {selector: {matchExpressions: [{key: pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match, operator: DoesNotExist}]}}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
spec: {selector: {matchExpressions: [{key: pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match, operator: Exists}]}}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
spec: {selector: {matchLabels: {a: b}, matchExpressions: [{key: pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match, operator: Exists}]}}
---
apiVersion: extensions/v1beta1
kind: Deployment
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: extensions/v1beta1
kind: Deployment
metadata: {annotations: {deprecated.deployment.rollback.to: "4"}}
spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}}
---
apiVersion: apps/v1beta1
kind: Deployment
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: apps/v1beta1
kind: Deployment
metadata: {annotations: {deprecated.deployment.rollback.to: "4"}}
spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}}
---
apiVersion: apps/v1beta2
kind: Deployment
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: apps/v1beta2
kind: Deployment
metadata: {annotations: {deprecated.deployment.rollback.to: "4"}}
spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 3}}}
---
apiVersion: extensions/v1beta1
kind: Deployment
spec: {strategy: {type: Recreate}, rollbackTo: {}}
---
apiVersion: extensions/v1beta1
kind: DaemonSet
metadata: {annotations: {deprecated.daemonset.template.generation: "4"}}
spec:
  updateStrategy: {type: RollingUpdate}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: apps/v1beta2
kind: DaemonSet
metadata: {annotations: {deprecated.daemonset.template.generation: "4"}}
spec: {updateStrategy: {type: RollingUpdate}}
---
apiVersion: apps/v1beta1
kind: StatefulSet
spec: {updateStrategy: {type: RollingUpdate}}
---
apiVersion: apps/v1beta1
kind: StatefulSet
spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {}}, volumeClaimTemplates: [{metadata: {name: a}}]}
---
apiVersion: apps/v1beta2
kind: StatefulSet
spec: {updateStrategy: {type: RollingUpdate}}
---
apiVersion: apps/v1beta2
kind: StatefulSet
spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {}}, volumeClaimTemplates: [{metadata: {name: a}}]}
---
apiVersion: extensions/v1beta1
kind: NetworkPolicy
spec: {egress: [{ports: [{port: 80}]}], ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}
---
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
spec:
  backend: {resource: {kind: A, name: a}}
  rules: [{http: {paths: [{backend: {serviceName: a, servicePort: http}}, {backend: {servicePort: 80}}]}}]
---
apiVersion: discovery.k8s.io/v1beta1
kind: EndpointSlice
endpoints:
- {nodeName: a, topology: {kubernetes.io/hostname: a, topology.kubernetes.io/zone: z, other: b}}
- {nodeName: a, topology: {kubernetes.io/hostname: b}}
- {topology: {kubernetes.io/hostname: b}}
---
apiVersion: rbac.authorization.k8s.io/v1alpha1
kind: ClusterRoleBinding
subjects:
- {kind: User, name: "*"}
- {kind: Group, name: a, apiVersion: other/v1}
- {kind: ServiceAccount, name: a, namespace: b, apiVersion: other/v1}
- {kind: Robot, name: a, apiVersion: other/v1}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1beta2
kind: PriorityLevelConfiguration
metadata: {annotations: {flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares: ""}}
spec: {type: Limited, limited: {}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1beta3
kind: PriorityLevelConfiguration
metadata: {annotations: {flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares: ""}}
spec: {type: Limited, limited: {}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  annotations:
    autoscaling.alpha.kubernetes.io/scale-up-tolerance: "0.2"
    autoscaling.alpha.kubernetes.io/scale-down-tolerance: 50m
spec: {targetCPUUtilizationPercentage: 50}
---
apiVersion: certificates.k8s.io/v1beta1
kind: CertificateSigningRequest
spec:
  usages: [digital signature, key encipherment, client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHdU1HSUNBUUF3THpFVk1CTUdBMVVFQ2d3TWMzbHpkR1Z0T201dlpHVnpNUll3RkFZRFZRUUREQTF6ZVhOMApaVzA2Ym05a1pUcGhNQ293QlFZREsyVndBeUVBOS9jQkVhQk45ckZNb3FXYWh0RzQrZE83VGYxdW5xK3BkVDlUCkdHVWZ2Y2lnQURBRkJnTXJaWEFEUVFCT0VWZkR6L2UrajNxTm4xUytEOVFNY1cxbVVvK3BaS0QzOHN3L1NzNHQKaS9aTmRsMmNnaUwxbk5oaXNFQTBtOERMQm0zcTk3a3pXeldQRlFzYnhVc0QKLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: certificates.k8s.io/v1beta1
kind: CertificateSigningRequest
spec:
  usages: [digital signature, server auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIUk1JR0VBZ0VBTUM4eEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekVXTUJRR0ExVUVBd3dOYzNsegpkR1Z0T201dlpHVTZZVEFxTUFVR0F5dGxjQU1oQUlWZDZLS0ZQck9pZkJOWEFiTlZQcEJZRnp0WmExT01SS2c5ClpyMUxqK2Q3b0NJd0lBWUpLb1pJaHZjTkFRa09NUk13RVRBUEJnTlZIUkVFQ0RBR2h3UUtBQUFCTUFVR0F5dGwKY0FOQkFCNlJHM2h1TW5uREZIZkR6V3JLWkJzbkdTVWZwOTlkQTEyRitkMFJnUnd3eTlQNkZuM1ViazBOQVZ2ZAoyWlJBZ1RoNk9iYU94UTExSXBLSHJhNGpRUXM9Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
---
apiVersion: certificates.k8s.io/v1beta1
kind: CertificateSigningRequest
spec:
  usages: [digital signature, server auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIVk1JR0lBZ0VBTUM4eEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekVXTUJRR0ExVUVBd3dOYzNsegpkR1Z0T201dlpHVTZZVEFxTUFVR0F5dGxjQU1oQUI3MFp5cG9obWxGcnhCV0l3cUNCa2ZZekRsNjlGSk9sUUZ0ClhvdDJFMkU0b0NZd0pBWUpLb1pJaHZjTkFRa09NUmN3RlRBVEJnTlZIUkVFRERBS2dnRmhnUVZoUUdJdVl6QUYKQmdNclpYQURRUUM1Wm1qSFVMYk11OEF3cGhINHRsZ042aVlMR2tWWTZCRUNsZGpORzFlcDJqb1BubUh3Y1RxOQpqZmExMWhDaVVxbWhJWnpCQlRBeGpjU2M5RldiWTNZTwotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
---
apiVersion: certificates.k8s.io/v1beta1
kind: CertificateSigningRequest
spec:
  usages: [digital signature, client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBS0wybWhkTTZJclRiVklyNzZTNwpVeksxaVRISEQyYVVmNWdySDZqUzE4L3ZvQUF3QlFZREsyVndBMEVBUTEwZHo2dU1WekE2T1Nhc1VMVExaMDBWClIzVU1zcEVZeUhvUy9MZmplc2h3RXdHdUtlYmZjWnRGdVJJb2dkRmkyVFp3YzZCb2hPR3dJV084bkwwTkR3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
spec: {devices: {requests: [{name: a, deviceClassName: b}, {name: c, firstAvailable: [{name: d}]}]}}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
spec:
  group: example.com
  version: v1
  names: {kind: Old, plural: olds}
  conversion: {strategy: Webhook, webhookClientConfig: {service: {namespace: a, name: b}}}
  additionalPrinterColumns: [{name: a, type: string, JSONPath: .a}]
---
apiVersion: v1
kind: Service
spec: {clusterIP: 10.96.0.9}
---
apiVersion: v1
kind: Service
spec: {clusterIP: "fd00::9"}
---
apiVersion: v1
kind: Service
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
spec: {clusterIP: None, selector: {a: b}}
---
apiVersion: v1
kind: Service
spec: {type: ExternalName, externalName: a, internalTrafficPolicy: Cluster}
---
apiVersion: v1
kind: PersistentVolumeClaim
spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: a}}
---
apiVersion: apiregistration.k8s.io/v1beta1
kind: APIService
spec: {group: example.com, version: v1, service: {namespace: default, name: none}}
