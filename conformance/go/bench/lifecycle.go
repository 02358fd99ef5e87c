// Starting, restarting and doing nothing.

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
)

func (t *trial) measureStart(ctx context.Context) (err error) {
	if t.name == coracle && t.kubeconfig != "" {
		t.adminFile, t.pids = t.kubeconfig, processes{t.pid}
		return t.connect()
	}
	if t.port, err = freePorts(); err != nil {
		return err
	}
	t.preload(t.options)
	// The first sync of a server would pay for the files that the one before left behind.
	if err := disk(t.scratch).flush(); err != nil {
		return err
	}
	if err := t.start(ctx, t.options); err != nil {
		return err
	}
	if t.column == t.name {
		t.record(map[string]float64{"start": milliseconds(time.Since(t.spawned))})
	}
	fmt.Fprintln(t.log, "  pid", t.pids)
	return nil
}

func (t *trial) measureIdle(ctx context.Context) error {
	if err := pause(ctx, t.Idle); err != nil {
		return err
	}
	return t.recordMemory("idle-memory", "VmRSS", 0)
}

func (t *trial) measureRestart(ctx context.Context) error {
	t.kill()
	began := time.Now()
	if err := t.start(ctx, t.options); err != nil {
		return err
	}
	c := t.user.newClient()
	defer pool{c}.close()
	// A get needs no cache on any of the servers. A list does on kube-apiserver, and so has a figure of its own.
	e, newest := t.encodings[0], slices.Index(t.revisions, slices.Max(t.revisions))
	err := c.fetch(ctx, request{path: podPath(newest), encoding: e}, func(body []byte) error {
		return t.checkPod(e, body, t.version(newest))
	})
	if err != nil {
		return fmt.Errorf("a get after kill -9: %w", err)
	}
	served := time.Since(began)
	var answer error
	err = await(ctx, "a list", func() error {
		if answer = t.listAll(ctx, c, e); isRefusal(answer, http.StatusTooManyRequests) {
			return answer
		}
		return nil
	})
	if err := cmp.Or(err, answer); err != nil {
		return fmt.Errorf("a list after kill -9: %w", err)
	}
	t.record(map[string]float64{"restart": milliseconds(served), "restart-list": milliseconds(time.Since(began))})
	return nil
}

func (t *trial) notePeak(context.Context) error {
	peak, err := t.pids.memory("VmHWM")
	t.peak = max(t.peak, peak)
	return err
}

// measurePeak keeps the peak of a lighter load out of the tables, where it would flatter its server.
func (t *trial) measurePeak(ctx context.Context) error {
	if err := t.notePeak(ctx); err != nil {
		return err
	}
	key := "peak-memory"
	if !t.hasFullLoad() {
		key = "partial-peak-memory"
	}
	t.record(map[string]float64{key: t.peak})
	return nil
}

// measureQuiet restarts coracle with a short compaction interval, lets compaction catch up, and leaves it alone.
func (t *trial) measureQuiet(ctx context.Context) error {
	interval := max(t.Idle/5, 50*time.Millisecond)
	window := 10 * interval
	t.kill()
	if err := t.start(ctx, t.options, fmt.Sprintf("--etcd-compaction-interval=%dms", interval.Milliseconds())); err != nil {
		return err
	}
	if err := await(ctx, "compaction", func() error { return t.checkCompacted(ctx) }, t.child); err != nil {
		return err
	}
	pool{t.admin}.close()
	// The floor rises first, and the history below it goes afterwards. The work of the start has to end too.
	if _, err := t.awaitCalm(ctx, interval, 0.005, window); err != nil {
		return err
	}
	before, err := t.readWritten(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	cpuBefore, failedBefore := t.pids.cpu()
	interrupted := pause(ctx, window)
	cpuAfter, failedAfter := t.pids.cpu()
	written, err := t.pids.written()
	if err := errors.Join(failedBefore, interrupted, failedAfter, err); err != nil {
		return err
	}
	t.record(map[string]float64{
		"quiet-cpu":     100 * (cpuAfter - cpuBefore).Seconds() / time.Since(began).Seconds(),
		"quiet-written": (written - before["process"]) / kib,
	})
	return nil
}

const oneNamespace = "/api/v1/namespaces?limit=1"

func (t *trial) presentRevision(ctx context.Context) (int64, error) {
	var list core.NamespaceList
	if err := t.admin.call(ctx, request{path: oneNamespace}, &list); err != nil {
		return 0, err
	}
	return strconv.ParseInt(list.ResourceVersion, 10, 64)
}

// checkCompacted wants the revision before the present to be gone.
func (t *trial) checkCompacted(ctx context.Context) error {
	present, err := t.presentRevision(ctx)
	if err != nil {
		return err
	}
	err = t.admin.call(ctx, request{path: fmt.Sprintf("%s&resourceVersionMatch=Exact&resourceVersion=%d", oneNamespace, present-1)}, nil)
	if isRefusal(err, http.StatusGone) {
		return nil
	}
	return errors.Join(err, fmt.Errorf("revision %d has not expired", present-1))
}

func (t *trial) measureBinary(context.Context) error {
	file, err := os.Stat(t.child.Command.Path)
	if err == nil {
		t.record(map[string]float64{"binary": float64(file.Size()) / mib})
	}
	return err
}

func measureEmbedded(ctx context.Context, o *options, r *results) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := disk(o.directory).flush(); err != nil {
		return err
	}
	var complaints strings.Builder
	command := exec.CommandContext(ctx, o.embedded)
	command.Env, command.Stderr = append(os.Environ(), "TMPDIR="+o.directory), &complaints
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", o.embedded, err, &complaints)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(string(output)), "\n") {
		took, err := strconv.ParseFloat(line, 64)
		if err != nil || !(took > 0 && took < milliseconds(patience)) {
			return fmt.Errorf("%s printed %q in place of milliseconds", o.embedded, line)
		}
		r.add(embedded, "start", took)
	}
	return nil
}
