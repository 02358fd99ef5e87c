// Package tests checks coracle with Kubernetes' own Go libraries, as codecs and as clients.
//
//	CORACLE_TRANSCODE  the schema crate's "transcode" example, for the codec tests
//	CORACLE_BIN        the coracle binary, which the client tests start
//	CORACLE_KUBECONFIG a running server to use instead, such as a stock kube-apiserver
//	CORACLE_SEED       another seed for the random tests than 1
//	CORACLE_ROUNDS     a factor for the number of random cases
package tests
