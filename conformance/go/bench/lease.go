// One client that renews a lease: the latency of a lone write, and its bytes on disk.

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"

	coordination "k8s.io/api/coordination/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"

func (t *trial) measureRenewals(ctx context.Context) error {
	sync, err := disk(t.scratch).syncTime(t.Renewals)
	if err != nil {
		return err
	}
	t.record(map[string]float64{"fsync": sync})
	return t.eachEncoding(func(e encoding) error {
		lease := &coordination.Lease{
			TypeMeta:   meta.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
			ObjectMeta: meta.ObjectMeta{Name: "node-" + string(e)},
			Spec:       coordination.LeaseSpec{HolderIdentity: ptr.To(nodeName(0)), LeaseDurationSeconds: ptr.To[int32](40)},
		}
		if err := t.renew(ctx, lease, request{method: http.MethodPost, path: leases, encoding: e}); err != nil {
			return err
		}
		before, err := t.readWritten(ctx)
		if err != nil {
			return err
		}
		err = t.measure(ctx, "lease", e, t.Renewals, 1, func(ctx context.Context, _ int) error {
			return t.renew(ctx, lease, request{method: http.MethodPut, path: leases + "/" + lease.Name, encoding: e})
		})
		if err != nil {
			return err
		}
		after, err := t.readWritten(ctx)
		if err != nil {
			return err
		}
		figures := map[string]float64{}
		for counter := range after {
			figures[in(e, "lease-"+counter)] = (after[counter] - before[counter]) / kib / float64(t.Renewals)
		}
		t.record(figures)
		if t.name != coracle {
			return nil
		}
		return t.measureFloors(ctx, e, e.encode(lease))
	})
}

// renew sends back what it last got, with a new time, as a kubelet does.
func (t *trial) renew(ctx context.Context, lease *coordination.Lease, r request) error {
	lease.Spec.RenewTime = &meta.MicroTime{Time: time.Now().Truncate(time.Microsecond)}
	r.body = r.encoding.encode(lease)
	return t.clients[0].fetch(ctx, r, func(body []byte) error {
		var got coordination.Lease
		if err := r.encoding.decode(body, &got); err != nil {
			return err
		}
		// A lease that is yet to be created has no revision, which reads as 0.
		before, _ := strconv.ParseInt(lease.ResourceVersion, 10, 64)
		after, err := strconv.ParseInt(got.ResourceVersion, 10, 64)
		if err != nil || after <= before || !got.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
			return fmt.Errorf("a renewal of revision %d at %v gave %q", before, lease.Spec.RenewTime, body)
		}
		lease.ObjectMeta = got.ObjectMeta
		return nil
	})
}

// readWritten gives the bytes written so far as the "process" counts them, and at the "device" if there is one.
func (t *trial) readWritten(ctx context.Context) (counters map[string]float64, err error) {
	if _, err := t.settle(ctx); err != nil {
		return nil, err
	}
	if err := disk(t.scratch).flush(); err != nil {
		return nil, err
	}
	counters = map[string]float64{}
	if counters["process"], err = t.pids.written(); err != nil {
		return nil, err
	}
	if counters["device"], err = disk(t.scratch).written(); errors.Is(err, os.ErrNotExist) {
		delete(counters, "device")
		return counters, nil
	}
	return counters, err
}
