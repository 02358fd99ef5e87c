# Every way in which `make differential` lets coracle differ from the reference. Any other difference fails it.
#
# An entry covers a difference if one of its `subjects`, one of its `requests` and one of its `differences` match what
# the run prints. In a pattern, `...` stands for any text.

- reason: A scalar in place of a schema's `items` is empty to the reference and absent here, so it is no change, or has fewer causes.
  subjects: [customresourcedefinitions.apiextensions.k8s.io/v1]
  requests: ['.../items = "text"', '.../items = 7']
  differences:
  - 'only left: ...items FieldValueInvalid: ...must only have a single schema if x-kubernetes-list-type is map'
  - '/metadata/generation: left 2, right 1'

- reason: A number that is stored as the same integer is no change, so it does not raise the generation.
  subjects: [custom resources]
  requests: [a whole number with a fraction or an exponent]
  differences: ['.../metadata/generation: left ...', '...: left -0.0, right 0']

- reason: >-
    Where the reference cannot divide a custom object among its managers, it leaves managedFields as they were.
    Coracle records the write.
  subjects: [custom resources]
  requests: [a write that the reference cannot record]
  differences: ['.../metadata/managedFields...', 'a new revision: left false, right true']

- reason: >-
    Where the reference cannot divide a custom object among its managers, it creates it without managedFields or fails
    the apply with 500. Coracle records the owners and applies.
  subjects: [custom resources]
  requests: [schemas with different fields, an odd value, a set of objects, a list in a string with a format]
  differences:
  - '.../metadata/managedFields: left nothing, right ...'
  - 'left 500 "failed to convert ..., right ...'
  - 'left 500 "failed to create typed ..., right ...'
  - 'left 500 "failed to create manager for existing fields: ..., right ...'
  - 'left 500 "failed to prune fields: ..., right ...'
  - 'left 500 "...: field not declared in schema..., right ...'
  - 'left 500 "...: expected ..., got ..., right ...'

- reason: >-
    The reference stores what an apply or a number's spelling leaves in an object and no read shows, such as
    `labels: {}`. Its next write then takes a revision, though it changes nothing.
  subjects: [custom resources]
  requests: [update..., merge patch..., JSON patch..., apply...]
  differences: ['a new revision: left true, right false']

- reason: The reference compares the bytes of a JSON patch's test, and so fails it for an equal text with `<` in it.
  subjects: [custom resources]
  requests: [a test of a text that Go escapes]
  differences: ['left 422 "the server rejected our request ..., right ...']

- reason: The reference fails every apply to the scale of a custom object with 500.
  subjects: [custom resources]
  requests: [apply scale]
  differences: ['left 500 "...invalid group/version: autoscaling/v1", right ...']

- reason: The reference fails a write to the scale with 500 if the way to the replicas leads through what is no object.
  subjects: [custom resources]
  requests: [update scale..., merge patch scale..., JSON patch scale...]
  differences: ['left 500 "value cannot be set because ... is not a map[string]interface{}", right 200 null']

- reason: In a warning about an embedded resource's metadata, the reference puts the keys of maps on the way in brackets.
  subjects: [custom resources]
  requests: [create..., update..., merge patch..., JSON patch...]
  differences: ['/warnings/unknown field "spec...metadata...": left ...']

- reason: The reference's handler panics on some tests of a null in a JSON patch.
  subjects: [custom resources]
  requests: [a test with a null]
  differences: ['left 0 ..., right ...']

- reason: A number beyond 64 bits in an integer column is the largest integer. Go's conversion depends on the processor.
  subjects: [custom resources]
  requests: [table...]
  differences: ['.../cells/...: left -9223372036854775808, right 9223372036854775807']

- reason: The reference drops a fraction before it looks for a number in an enum of integers.
  subjects: [custom resources]
  requests: [a fraction where integers are listed]
  differences: ['/causes/... FieldValueNotSupported: left nothing, right true']

- reason: What an update leaves alone is not held against the schema, even an object where the schema has another type.
  subjects: [custom resources]
  requests: [a stored object where the schema has another type]
  differences:
  - 'left 422 ... in body must be of type ..., right 200 null'
  - '/causes/... FieldValueTypeInvalid: left true, right nothing'

- reason: An empty list of metadata has a list of items, not null.
  subjects: [custom resources]
  requests: [list of metadata]
  differences: ['/body/items: left null, right []']

- reason: The apiVersion and kind of an embedded resource are described as those of any other.
  subjects: [custom resources]
  requests: [OpenAPI v2, OpenAPI v3]
  differences:
  - '/kind/properties/.../properties/apiVersion/description: left "apiVersion ..., right "APIVersion ...'
  - '/kind/properties/.../properties/kind/description: left "kind ..., right "Kind ...'
