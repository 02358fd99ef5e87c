package controllers

import (
	"fmt"
	"testing"
)

func TestNodesGetRangesOfBothFamilies(t *testing.T) {
	how := setup{controllerFlags: []string{"--allocate-node-cidrs", "--cluster-cidr=10.244.0.0/23,fd00:244::/60", "--node-cidr-mask-size-ipv4=25", "--node-cidr-mask-size-ipv6=62"}}
	isolatedScenario(t, how, func(s *scene) {
		ranges := []string{`10.244.0.0/25, "fd00:244::/62"`, `10.244.0.128/25, "fd00:244:0:4::/62"`, `10.244.1.0/25, "fd00:244:0:8::/62"`, `10.244.1.128/25, "fd00:244:0:c::/62"`}
		has := func(place int) string { return `spec: {podCIDRs: [` + ranges[place] + `]}` }
		for place := range ranges {
			s.addNodes("a", fmt.Sprint("node-", place))
			s.await(fmt.Sprint("Node/node-", place), has(place))
			if place == 1 {
				check(s.t, s.kill())
				check(s.t, s.start(s.side))
			}
		}
		s.addNodes("a", "late")
		s.awaitEvent(`Node/late Normal CIDRNotAvailable: `)
		s.delete("Node/node-1")
		s.nudge("Node/late")
		s.await("Node/late", has(1))
		// What the kill loses, the restart repeats or a stale cache fails is a matter of timing.
		s.ignore(`RegisteredNode|RemovingNode|CIDRAssignmentFailed`)
	})
}

func TestServiceRangeStaysWhileAnAddressIsInUse(t *testing.T) {
	scenario(t, func(s *scene) {
		s.create("ServiceCIDR/extra", `spec: {cidrs: [10.250.0.0/24]}`)
		s.await("ServiceCIDR/extra", condition("Ready", "True", ""), `metadata: {finalizers: [networking.k8s.io/service-cidr-finalizer]}`)
		eventually(s.t, func() error {
			_, err := s.tryCreate("Service/web", `spec: {clusterIP: 10.250.0.7, ports: [{port: 80}]}`)
			return err
		})
		s.delete("ServiceCIDR/extra")
		s.await("ServiceCIDR/extra", condition("Ready", "False", "Terminating"))
		s.remains("ServiceCIDR/extra", terminating)
		s.delete("Service/web")
		s.awaitGone("ServiceCIDR/extra")
	})
}
