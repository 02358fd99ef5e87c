// Width: one row for each kind of request, on a small and a large input, so that no path is left slow.

package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	widthMust, widthMeanMust, handshakeMust = 3, 10, 1.2
	// A row is measured for -row-time, but at least this often.
	fewestOperations = 3
)

// widthRow is a kind of request on one input.
type widthRow struct {
	title string
	// It gives the operation, how many of the row's units that is, and what to do afterwards.
	prepare func(context.Context, *trial) (job, error)
}

type job struct {
	operation func(ctx context.Context, index int) error
	units     int
	finish    func()
}

func widthColumn(server string) string { return server + "-" + width }

// asking is a row whose answer must have the text so many times, or at all if that is 0.
func asking(title string, ask func(index int) request, text string, times int) widthRow {
	return widthRow{title, func(_ context.Context, t *trial) (job, error) {
		return job{units: 1, operation: func(ctx context.Context, index int) error {
			r := ask(index)
			return t.clients[0].fetch(ctx, r, func(body []byte) (err error) {
				if r.gzip {
					if body, err = unzip(body); err != nil {
						return err
					}
				}
				if found := bytes.Count(body, []byte(text)); found == 0 || times > 0 && found != times {
					return fmt.Errorf("%q is %d times in %.300q", text, found, body)
				}
				return nil
			})
		}}, nil
	}}
}

func repeating(title string, r request, text string, times int) widthRow {
	return asking(title, func(int) request { return r }, text, times)
}

func refusing(title string, r request, code int) widthRow {
	return widthRow{title, func(_ context.Context, t *trial) (job, error) {
		return job{units: 1, operation: func(ctx context.Context, _ int) error {
			if err := t.clients[0].call(ctx, r, nil); !isRefusal(err, code) {
				return fmt.Errorf("%d was due, and not: %v", code, err)
			}
			return nil
		}}, nil
	}}
}

func unzip(body []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// watching is a row of events: each change must reach every watcher before the next is made.
func watching(title string, watchers int, watch request, object string) widthRow {
	return widthRow{title, func(ctx context.Context, t *trial) (job, error) {
		var present struct {
			Metadata struct{ ResourceVersion string }
		}
		if err := t.clients[0].call(ctx, request{path: withQuery(watch.path, "limit=1")}, &present); err != nil {
			return job{}, err
		}
		watch.path = withQuery(watch.path, "watch=true&resourceVersion="+present.Metadata.ResourceVersion)
		ctx, cancel := context.WithTimeout(ctx, patience)
		streams := make([]*events, watchers)
		for index := range streams {
			body, err := t.clients.pick(index).open(ctx, watch)
			if err != nil {
				cancel()
				return job{}, err
			}
			context.AfterFunc(ctx, func() { body.Close() })
			streams[index] = newEvents(asJSON, body)
		}
		return job{units: watchers, finish: cancel, operation: func(ctx context.Context, index int) error {
			mark := fmt.Sprintf(`"seen":"%d-%d"`, watchers, index)
			patch := request{method: http.MethodPatch, path: object, body: fmt.Appendf(nil, `{"metadata": {"labels": {%s}}}`, mark)}
			if err := t.clients[0].call(ctx, patch, nil); err != nil {
				return err
			}
			for _, stream := range streams {
				if kind, event, err := stream.next(); err != nil || kind != "MODIFIED" || !bytes.Contains(event, []byte(mark)) {
					return fmt.Errorf("%s was due, and not %.300q: %v", mark, event, err)
				}
			}
			return nil
		}}, nil
	}}
}

const handshakeTitle = "A new connection with a client certificate"

func connecting(_ context.Context, t *trial) (job, error) {
	return job{units: 1, operation: func(ctx context.Context, _ int) error {
		fresh := pool{t.certified.newClient()}
		defer fresh.close()
		return fresh[0].call(ctx, request{path: "/api/v1/namespaces/default"}, nil)
	}}, nil
}

func (t *trial) widthSteps() []step {
	// The pods of this phase are few, whatever the rounds have.
	own := *t.options
	own.Pods, t.options, t.column = widthPods, &own, widthColumn(t.name)
	steps := []step{{true, t.signIn}, {true, t.addWidthInputs}}
	for _, row := range widthRows() {
		steps = append(steps, step{strings.Contains(row.title, t.rows), func(ctx context.Context) error { return t.measureRow(ctx, row) }})
	}
	return steps
}

// measureRow leaves the first operation out: both servers prepare things on first use.
func (t *trial) measureRow(ctx context.Context, row widthRow) error {
	work, err := row.prepare(ctx, t)
	if err != nil {
		return fmt.Errorf("%s: %w", row.title, err)
	}
	if work.finish != nil {
		defer work.finish()
	}
	if err := work.operation(ctx, 0); err != nil {
		return fmt.Errorf("%s: %w", row.title, err)
	}
	done := 0
	spent, err := t.meter(ctx, strings.ReplaceAll(row.title, " ", "_"), asJSON, func() (_ []float64, err error) {
		for began := time.Now(); err == nil && (done < fewestOperations || time.Since(began) < t.rowTime); {
			done++
			err = work.operation(ctx, done)
		}
		return nil, err
	})
	if err == nil {
		t.record(map[string]float64{row.title: milliseconds(spent.cpu) / float64(done*work.units)})
	}
	return err
}

func (r *report) judgeWidth() table {
	t := table{title: "Each kind of request", header: []string{"CPU per", "coracle", "Reference", "Reference / coracle", "Target", "Verdict"}}
	ours, theirs := widthColumn(coracle), widthColumn(reference)
	var logarithms []float64
	add := func(cells []string, factor, must float64) {
		t.rows = append(t.rows, append(cells, times(factor), fmt.Sprintf("%gx", must), r.verdict(factor >= must, must/factor)))
	}
	for _, row := range widthRows() {
		if len(r.Samples[ours][row.title])+len(r.Samples[theirs][row.title]) == 0 {
			continue
		}
		factor, must := r.quotient(row.title, theirs, ours), float64(widthMust)
		if row.title == handshakeTitle {
			must = handshakeMust
		}
		add([]string{row.title, summarise(r.Samples[ours][row.title], "ms"), summarise(r.Samples[theirs][row.title], "ms")}, factor, must)
		logarithms = append(logarithms, math.Log(factor))
	}
	t.excerpt = lowest(t.rows, logarithms, worstRowsShown)
	if len(logarithms) == len(widthRows()) && !slices.ContainsFunc(logarithms, math.IsNaN) {
		var sum float64
		for _, logarithm := range logarithms {
			sum += logarithm
		}
		add([]string{"The geometric mean of all rows", "", ""}, math.Exp(sum/float64(len(logarithms))), widthMeanMust)
		t.excerpt = append(t.excerpt, t.rows[len(t.rows)-1])
	}
	return t
}

const worstRowsShown = 3

// lowest gives up to so many rows in the order of their values, and none whose value is unknown.
func lowest(rows [][]string, values []float64, count int) (chosen [][]string) {
	var order []int
	for index, value := range values {
		if !math.IsNaN(value) {
			order = append(order, index)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	for _, index := range order[:min(count, len(order))] {
		chosen = append(chosen, rows[index])
	}
	return chosen
}
