// Package operator is an ordinary controller-runtime operator, with an ordinary envtest suite. KUBEBUILDER_ASSETS
// decides which API server it runs on. With CORACLE_CONTROLLERS set, the suite also expects objects to be collected.
package operator
