// A reflector that loses its place in history.

package tests

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	poll := func(context.Context) (bool, error) { return condition(), nil }
	if wait.PollUntilContextCancel(deadline(t), 50*time.Millisecond, true, poll) != nil {
		t.Fatalf("never: %s", what)
	}
}

// pagedSource keeps a reflector from streaming its lists.
type pagedSource struct{ *cache.ListWatch }

func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }

func TestAReflectorWhoseVersionIsCompactedRelistsInPagesAndConverges(t *testing.T) {
	ctx, config := deadline(t), launch(t, "--etcd-compaction-interval=200ms").config()
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	create := func(name string) string {
		return must(configMaps.Create(ctx, configMap(name, "yes", "old"), metav1.CreateOptions{})).ResourceVersion
	}
	for i := range 9 {
		create(fmt.Sprint("m", i))
	}

	// The first watch ends when its context does, and the next waits for the network to be mended.
	network, cut := context.WithCancel(ctx)
	defer cut()
	mended := make(chan struct{})
	var laterPages, expiredWatches atomic.Int32
	var waiting atomic.Bool
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if options.LabelSelector = selected; options.Continue != "" {
				laterPages.Add(1)
			}
			return configMaps.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.LabelSelector = selected; network.Err() != nil {
				waiting.Store(true)
				select {
				case <-mended:
				case <-ctx.Done():
				}
			}
			events, err := configMaps.Watch(ctx, options)
			if err != nil {
				return nil, err
			}
			if network.Err() == nil {
				context.AfterFunc(network, events.Stop)
			}
			return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
				expired := event.Type == watch.Error && apierrors.IsResourceExpired(apierrors.FromObject(event.Object))
				if expired {
					expiredWatches.Add(1)
				}
				// Cutting a stream can show as an error of the client's own.
				return event, expired || event.Type != watch.Error
			}), nil
		},
	}
	store := cache.NewStore(cache.MetaNamespaceKeyFunc)
	reflector := cache.NewReflector(pagedSource{source}, &corev1.ConfigMap{}, store, 0)
	reflector.WatchListPageSize = 4
	go reflector.RunWithContext(ctx)
	converged := func() bool {
		var want, got []string
		for _, item := range must(configMaps.List(ctx, metav1.ListOptions{LabelSelector: selected})).Items {
			want = append(want, summary(&item))
		}
		for _, item := range store.List() {
			got = append(got, summary(item))
		}
		slices.Sort(want)
		slices.Sort(got)
		return slices.Equal(got, want)
	}
	waitUntil(t, "the reflector lists", converged)
	create("watched")
	waitUntil(t, "the reflector watches", converged)

	cut()
	waitUntil(t, "the watch is broken", waiting.Load)
	check(t, configMaps.Delete(ctx, "m1", metav1.DeleteOptions{}))
	missed := must(configMaps.Update(ctx, configMap("m7", "yes", "new"), metav1.UpdateOptions{})).ResourceVersion
	create("missed")
	waitUntil(t, "the missed changes are compacted", func() bool {
		exact := metav1.ListOptions{ResourceVersion: missed, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		_, err := configMaps.List(ctx, exact)
		return apierrors.IsResourceExpired(err)
	})
	if converged() {
		t.Fatal("the reflector sees changes without a watch")
	}

	laterPages.Store(0)
	close(mended)
	waitUntil(t, "the reflector relists", converged)
	if expiredWatches.Load() == 0 || laterPages.Load() < 2 {
		t.Errorf("%d watches expire, and the relist has %d later pages", expiredWatches.Load(), laterPages.Load())
	}
	create("watched-again")
	waitUntil(t, "the reflector watches again", converged)
}
