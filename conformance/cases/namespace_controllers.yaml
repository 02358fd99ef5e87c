# What controllers put into a namespace, and how they empty it.
let: {account: <core>/serviceaccounts/default, ca: <core>/configmaps/kube-root-ca.crt}
setup:
- {do: GET <account>, eventually: true, as: first}
cases:
- name: the default ServiceAccount comes back
  needs: controllers
  steps:
  - {do: DELETE <account>}
  - {do: GET <account>, want: {metadata: {uid: {$not: <first.uid>}, managedFields: null}}, eventually: true}

- name: the root CA is published and repaired
  needs: controllers
  steps:
  - do: GET <ca>
    eventually: true
    want: &published
      data: {$only: {ca.crt: "-----BEGIN CERTIFICATE-----..."}}
      metadata: {annotations: {kubernetes.io/description: Contains a CA bundle...}, managedFields: [{manager: kube-controller-manager}]}
  - {do: PATCH <ca>, body: {data: {ca.crt: wrong, more: data}}}
  - {do: GET <ca>, want: *published, eventually: true}
  - {do: DELETE <ca>}
  - {do: GET <ca>, want: *published, eventually: true}

- name: deletion names what holds it up
  needs: controllers
  steps:
  - {do: POST <core>/secrets, body: {metadata: {name: held, finalizers: [example.com/hold]}}}
  - {do: POST <core>/secrets, body: {metadata: {name: free}}}
  - {do: DELETE <core>}
  - do: GET <core>
    eventually: true
    want:
      status:
        conditions:
        - {type: NamespaceDeletionDiscoveryFailure, status: "False", reason: ResourcesDiscovered}
        - {type: NamespaceDeletionGroupVersionParsingFailure, status: "False", reason: ParsedGroupVersions}
        - {type: NamespaceDeletionContentFailure, status: "False", reason: ContentDeleted}
        - {status: "True", message: "Some resources are remaining: secrets. has 1 resource instances"}
        - {status: "True", message: "Some content in the namespace has finalizers remaining: example.com/hold in 1 resource instances"}
  - {do: GET <core>/secrets, names: [held]}
  - {do: PATCH <core>/secrets/held, body: {metadata: {finalizers: null}}}
  - {do: GET <core>, fails: 404 NotFound, eventually: true}
  - {do: GET <account>, fails: 404 NotFound}

- name: deletion takes pods before anything else
  needs: controllers
  steps:
  - do: POST <core>/pods
    body: {metadata: {name: a, finalizers: [example.com/hold]}, spec: {containers: [{name: a, image: example.com/a:1}]}}
  - {do: POST <core>/secrets, body: {metadata: {name: a}}}
  - {do: DELETE <core>}
  - {do: GET <core>, want: {status: {conditions: {$has: [{type: NamespaceDeletionContentFailure}]}}}, eventually: true}
  - {do: GET <core>/pods/a, want: {metadata: {deletionTimestamp: ...}}}
  - {do: GET <core>/secrets/a, want: {metadata: {deletionTimestamp: null}}}
  - {do: PATCH <core>/pods/a, body: {metadata: {finalizers: null}}}
  - {do: GET <core>, fails: 404 NotFound, eventually: true}
