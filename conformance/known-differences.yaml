# Every way in which `make differential` lets coracle differ from the reference. Any other difference fails it.
#
# An entry covers a difference if one of its `subjects`, one of its `requests` and one of its `differences` match what
# the run prints. In a pattern, `...` stands for any text.

- reason: An explicit empty list reads as an absent one, so an autoscaler gets the default policies.
  subjects: [horizontalpodautoscalers.autoscaling/v2]
  requests: ['... /spec/behavior/.../policies = []']
  differences: ['left 422 ...must specify at least one Policy..., right 20...']
