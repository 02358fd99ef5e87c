# First inputs for the fuzz targets in apiserver/src/fuzzing, by target. Each target's file says how it reads them, and
# which others it takes from conformance/.

yaml:
- "%YAML 1.1\n%TAG !e! tag:yaml.org,2002:\n---\na: &x {b: [1, 0x1f, 0o7, 1_0, .5e3, ~, yes]}\nc: *x\nd: {<<: *x, e: !e!str 1}\n...\n"
- "a: |+2\n    kept\n\nb: >-\n  folded\n\n   more\nc: 'it''s'\nd: \"\\u00e9\\x41\\n\\\n  e\"\n? f\n: !!binary YQ==\n"
- "- - 2001-02-03\n  - !!float 1\n- !!null ''\n- {1: a, true: b, 1.5: c} # d\n- plain\n  text\n- \"1:2\"\n"

patches:
- >-
  [{"metadata": {"labels": {"a/b": "c"}, "finalizers": ["a", "b"]}}, "json", [
  {"op": "add", "path": "/metadata/finalizers/-", "value": "c"}, {"op": "test", "path": "/metadata/labels/a~1b", "value": "c"},
  {"op": "copy", "from": "/metadata/labels", "path": "/metadata/annotations"}, {"op": "remove", "path": "/metadata/finalizers/-1"},
  {"op": "move", "from": "/metadata/finalizers/0", "path": "/metadata/name"}, {"op": "replace", "path": "/metadata/name", "value": "d"}]]
- >-
  [{"metadata": {"finalizers": ["a", "b"], "labels": {"a": "b"}}, "spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": {}}}},
  "strategic", {"metadata": {"$deleteFromPrimitiveList/finalizers": ["a"], "$setElementOrder/finalizers": ["c", "b"], "finalizers": ["c"],
  "labels": {"$patch": "replace", "c": "d"}}, "spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}}}]
- >-
  [{"spec": {"template": {"spec": {"containers": [{"name": "a", "ports": [{"containerPort": 1}]}, {"name": "b"}]}}}},
  "strategic", {"spec": {"template": {"spec": {"$setElementOrder/containers": [{"name": "c"}, {"name": "a"}],
  "containers": [{"name": "b", "$patch": "delete"}, {"name": "c"}, {"name": "a", "ports": [{"$patch": "replace"}, {"containerPort": 2}]}]}}}},
  "merge", {"spec": {"replicas": 1, "template": null}}]
- >-
  [{"metadata": {"finalizers": ["a"], "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{\"spec\":{\"replicas\":1}}"},
  "managedFields": [{"manager": "a", "operation": "Apply", "apiVersion": "apps/v1", "fieldsType": "FieldsV1", "fieldsV1":
  {"f:metadata": {"f:finalizers": {"v:\"a\"": {}, "i:0": {}}}, "f:spec": {"f:replicas": {}, "f:template": {"f:spec": {"f:containers": {"k:{\"name\":\"a\"}": {".": {}}}}}}}}]},
  "spec": {"replicas": 1}}, "kubectl", {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 2}},
  "a", {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"finalizers": ["b"]}}]

selectors:
- "tier in (a, db),!canary,shard>3"
- "example.com/a notin (,a),b<10,c"
- "a=b,c==,d!=a"
- 'spec.nodeName=a\,b\=c\\,status.phase!=Failed'

quantities:
- 500m 1Gi
- +1.500 -0.1Ki
- 1e3 12E-7
- 8Ei 9223372036854775807
- 123456789012345678901234567890123456789.5u 1n
- 1e2147483647 -1e-2147483648
- .5M 100000000000000000000P
- 1000e2147483647 999e2147483646

scalars:
- 1h2m3.5s
- -1.5µs20ns
- "2025-02-28T23:59:59.123456789+01:30"
- "0001-01-01T00:00:00Z"
- "010.0.0.1"
- "::ffff:10.0.0.1/104"
- "fd00::1/64"
- '{"v":"meta.k8s.io/v1","rv":12,"start":"/web/a\u0000"}'
- "*/15 2-4 1,15 JAN-mar ?"
- "CRON_TZ=Australia/Lord_Howe 30 2 * * sun"
- "@every 1h30m"
- "@weekly"
- "0 0 29 2 *"
- "0,2-5,6,9-11"

cel:
- "object.list.map(x, object.list.map(y, [x, y])).flatten(2).distinct().sort().reverse().slice(0, 2)"
- "lists.range(100).all(a, lists.range(10).exists(i, b, a + b >= i))"
- "object.keyed.sortBy(x, x.k).first().orValue({}).transformMap(k, v, k != '', v + k)"
- "object.s.replace('', object.s).split('').join(strings.quote(object.s)).lowerAscii().trim().size() > 1 ? 1u : uint(2.5)"
- "timestamp('2024-01-01T00:00:00Z') + duration('1h') > timestamp(1) || timestamp(object.time).getDayOfYear('-08:00') == 1"
- "duration('-1.5s').getMilliseconds() % int('7') * -object.i / int(double('1e3'))"
- "'%b %o %e %X %%'.format([1, 8u, 1.5, b'\\xff']) + string(bytes(r'\\d')) + \"\"\"a\"\"\""
- "ip('fd00::1').family() == 6 && ip.isCanonical('::1') && cidr('::/0').containsCIDR('::1/128') && ip('1.2.3.4').isLoopback()"
- "quantity('1e3').add(quantity('5m')).compareTo(quantity('1Ei')) + semver('1.2.3-a.1+b').compareTo(semver('1.2.3'))"
- "authorizer.group('apps').resource('a').namespace('b').labelSelector('a=b').fieldSelector('a=b').check('get').allowed()"
- "optional.unwrap([optional.of(1), optional.none(), optional.ofNonZeroValue('')]).size() in {1: dyn(null), 2: type(1)}"
- "object.s.find('(?i)[[:alpha:]\\\\pL]{1,3}\\\\b|\\\\Qa\\\\E(?P<n>.*?)$')"

# What `object` is in those expressions, and in those of conformance/cases.
cel-object: {i: 3, whole: 2.0, s: héllo world, namespace: "n", either: a, none: null, time: "2024-03-10T23:30:00+02:00",
  map: {a: x}, list: [3, 1, 2], set: [a, b], keyed: [{k: a}, {k: b}], metadata: {name: a, labels: {a: b}},
  data: {k: v}, spec: {replicas: 1, containers: [{name: a, image: b}]}}

custom:
- |-
  {"schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":{"type":"object","properties":{"a-b":{"type":"string","maxLength":9,"format":"duration"},"list":{"type":"array","maxItems":5,"x-kubernetes-list-type":"set","items":{"type":"integer"}}},"x-kubernetes-validations":[{"rule":"self.list.all(x, x in self.list + [1]) && self.a__dash__b > duration('1s')","messageExpression":"'a' + string(self.list[0] > 1)","fieldPath":".list","reason":"FieldValueForbidden"},{"rule":"!oldSelf.hasValue()","optionalOldSelf":true,"fieldPath":"['a-b']"}]}}}}}
  {"spec":{"a-b":"2d","list":[3,1]}}
- |-
  {"additionalPrinterColumns":[{"name":"A","type":"date","jsonPath":".spec[?(@.n>=1)].at"},{"name":"B","type":"integer","jsonPath":".spec[-1:].n}{range .spec[*]}{..n}{end"}],"schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer","default":1},"at":{"type":"string","pattern":"^(?i)\\d{4}[[:punct:]]\\pN+|\\Qa\\E[^\\x00-\\x{1f}]*?$"}}}}}}}}
  {"spec":[{"at":"2001-02-03T04:05:06Z"},{"n":0}]}

requests:
- "GET /api/v1/namespaces/a/pods?limit=5&labelSelector=a%3Db&fieldSelector=metadata.name%3Da&resourceVersion=7&resourceVersionMatch=Exact\napplication/json;as=Table;g=meta.k8s.io;v=v1;q=0.9, */*"
- "GET /apis/apps/v1/deployments?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=1&timeoutSeconds=9\napplication/yaml;q=NaN,application/*"
- "GET /api/v1/watch/namespaces/a/status?continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEiLCJydiI6MSwic3RhcnQiOiJhIn0"
- "DELETE /api/v1/namespaces//pods/a%2Fb/../exec"
- "HEAD /api/v1/proxy/nodes/a\n<!-- a --><A href='/a/../b?c#d' x=y><img src=http://pod/a><script src=\"//server/proxy/a\"><a href=/b></script>"

stored:
- "example.com/widgets/a\n{\"apiVersion\":\"example.com/v1\",\"kind\":\"Widget\",\"metadata\":{\"name\":\"a\",\"uid\":\"b\"},\"spec\":[1.5]}"
- "deployments/a\napiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: a, uid: b}\nspec: {rollbackTo: {revision: 1}}"
- "daemonsets/a\napiVersion: apps/v1beta2\nkind: DaemonSet\nmetadata: {name: a, uid: b}\nspec: {templateGeneration: 1}"
- "ingress/a\napiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {name: a, uid: b}\nspec: {backend: {serviceName: a, servicePort: 80}, rules: [{http: {paths: [{backend: {servicePort: a}}]}}]}"
- "certificatesigningrequests/a\napiVersion: certificates.k8s.io/v1beta1\nkind: CertificateSigningRequest\nmetadata: {name: a, uid: b}\nspec: {request: YQ==}"
- "apiextensions.k8s.io/customresourcedefinitions/a\napiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\nmetadata: {name: a, uid: b}\nspec: {version: v1, validation: {openAPIV3Schema: {}}, additionalPrinterColumns: [{JSONPath: .a}]}"

manifests:
- "# a\n%YAML 1.1\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: 'data[a.b]', uid: c}\ndata:\n  a.b: c\n...\n--- # b\n"
- "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": []}\n{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"a\"}}"
- |
  apiVersion: v1
  kind: PodList
  items:
  - metadata: {name: '.spec.containers[name="a"].ports[0]', namespace: a}
    spec:
      containers:
      - {name: a, ports: [{}]}

config:
- |
  kubeconfig
  current-context: a
  contexts: [{name: a, context: {cluster: a, user: a}}]
  clusters:
  - name: a
    cluster: {server: "https://a:b%40@[::1]:1/a?b", tls-server-name: a, proxy-url: "socks5://a:b@localhost:1", insecure-skip-tls-verify: true,
      disable-compression: true, certificate-authority-data: "", extensions: [{name: client.authentication.k8s.io/exec, extension: {}}]}
  users:
  - {name: a, user: {token: a, tokenFile: $OWN, as: b, as-uid: c, as-groups: [d], as-user-extra: {e/f: [g]}}}
  - {name: "*.svc:443", user: {username: a, password: b, client-certificate-data: YQ==, client-key: $OWN}}
  - {name: b, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./absent, provideClusterInfo: true, interactiveMode: Never}}}
- |
  authentication
  apiVersion: apiserver.config.k8s.io/v1
  kind: AuthenticationConfiguration
  anonymous: {enabled: true, conditions: [{path: $OWN}]}
  jwt:
  - issuer: {url: "https://localhost:1", discoveryURL: "https://localhost:1/a", audiences: [a, b], audienceMatchPolicy: MatchAny, certificateAuthority: ""}
    claimValidationRules: [{claim: a, requiredValue: b}]
    claimMappings: {username: {claim: sub, prefix: ""}, groups: {claim: groups, prefix: a}, uid: {claim: sub}}
- |
  authentication
  apiVersion: apiserver.config.k8s.io/v1beta1
  kind: AuthenticationConfiguration
  jwt:
  - issuer: {url: "https://localhost:1", audiences: [a]}
    claimMappings: {username: {expression: claims.email}, extra: [{key: example.com/a, valueExpression: claims.email_verified}]}
    userValidationRules: [{expression: user.uid != '', message: a}]
- |
  authorization
  apiVersion: apiserver.config.k8s.io/v1
  kind: AuthorizationConfiguration
  authorizers:
  - {type: Node, name: node}
  - {type: RBAC, name: rbac}
  - type: Webhook
    name: a
    webhook: {timeout: 3s, authorizedTTL: 5m, unauthorizedTTL: 0s, cacheAuthorizedRequests: false, subjectAccessReviewVersion: v1beta1,
      matchConditionSubjectAccessReviewVersion: v1, failurePolicy: NoOpinion, matchConditions: [{expression: has(request.uid)}],
      connectionInfo: {type: KubeConfigFile, kubeConfigFile: $OWN}}
  - {type: AlwaysDeny, name: deny}
- |
  admission
  apiVersion: apiserver.config.k8s.io/v1
  kind: AdmissionConfiguration
  plugins:
  - name: PodSecurity
    configuration: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration,
      defaults: {enforce: baseline, enforce-version: v1.30, warn-version: latest}, exemptions: {usernames: [a], namespaces: [b], runtimeClasses: [c]}}
  - name: ResourceQuota
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: ResourceQuotaConfiguration,
      limitedResources: [{resource: pods, matchContains: [a], matchScopes: [{scopeName: PriorityClass, operator: In, values: [a]}]}]}
  - name: ValidatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: $OWN}
- |
  admission
  apiVersion: apiserver.k8s.io/v1alpha1
  kind: AdmissionConfiguration
  plugins:
  - name: EventRateLimit
    configuration: {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration,
      limits: [{type: Namespace, qps: 5, burst: 10, cacheSize: 20}, {type: Server, qps: 1, burst: 1}]}
  - name: PodTolerationRestriction
    configuration: {apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1, kind: Configuration,
      default: [{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 5}], whitelist: [{key: a, value: b}]}
- |
  admission
  podNodeSelectorPluginConfig: {clusterDefaultNodeSelector: "a=b,c=d", a: ""}
  imagePolicy: {kubeConfigFile: $OWN, allowTTL: 50, denyTTL: -1, retryBackoff: 500, defaultAllow: true}
- |
  audit
  apiVersion: audit.k8s.io/v1
  kind: Policy
  omitStages: [RequestReceived]
  rules:
  - {level: None, users: [a], userGroups: [b], nonResourceURLs: ["/healthz*", "*"]}
  - {level: RequestResponse, verbs: [get], namespaces: [a], omitManagedFields: true, resources: [{group: apps, resources: ["*/scale"], resourceNames: [a]}]}
- |
  encryption
  apiVersion: apiserver.config.k8s.io/v1
  kind: EncryptionConfiguration
  resources:
  - resources: [secrets, "*.apps"]
    providers:
    - aesgcm: {keys: [{name: a, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}
    - secretbox: {keys: [{name: b, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}
    - identity: {}
- |
  encryption
  apiVersion: v1
  kind: EncryptionConfig
  resources: [{resources: ["*."], providers: [{aescbc: {keys: [{name: a, secret: MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=}]}}]}]
- |
  encryption
  apiVersion: apiserver.config.k8s.io/v1
  kind: EncryptionConfiguration
  resources: [{resources: ["*.*"], providers: [{kms: {apiVersion: v2, name: a, endpoint: "unix:///absent", timeout: 3s}}]}]
- "tokens\na,alice,1,\"b, c\"\r\n\n,skipped,2\n\"d\"\"\",bob,3,e,f\n"
- |-
  jwt
  {"alg":"ES256","kid":"a","kty":"EC","crv":"P-256","use":"sig","x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY","y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"}
  {"iss":"a","aud":["b"],"exp":1}
  0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
