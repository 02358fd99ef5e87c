// The modules whose CustomResourceDefinitions and examples operators_test.go reads. Nothing in them is compiled, and
// keeping them here keeps their requirements out of the tests' own module.
module coracle.dev/conformance/operators

go 1.25.0

require (
	github.com/cert-manager/cert-manager v1.19.1
	github.com/prometheus-operator/prometheus-operator v0.86.1
	sigs.k8s.io/gateway-api v1.4.0
)
