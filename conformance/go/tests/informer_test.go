// Drives client-go's informer and pager.

package tests

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

// selected leaves out the ConfigMaps that controllers put in each namespace.
const selected = "selected=yes"

func configMap(name, label, value string) *corev1.ConfigMap {
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"selected": label}}
	return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"value": value}}
}

func summary(object any) string {
	if configMap, ok := object.(*corev1.ConfigMap); ok {
		return configMap.Name + "=" + configMap.Data["value"]
	}
	return fmt.Sprintf("%T", object)
}

// startInformer gives a function that waits for the informer's next event and compares it.
func startInformer(t *testing.T, client kubernetes.Interface, namespace string) func(want string) {
	ctx, events := deadline(t), make(chan string, 16)
	informer := coreinformers.NewFilteredConfigMapInformer(client, namespace, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = selected })
	must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { events <- "add " + summary(object) },
		UpdateFunc: func(_, object any) { events <- "update " + summary(object) },
		DeleteFunc: func(object any) { events <- "delete " + summary(object) },
	}))
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		t.Fatal("the informer does not sync")
	}
	return func(want string) {
		t.Helper()
		select {
		case got := <-events:
			if got != want {
				t.Fatalf("the informer reports %q, not %q", got, want)
			}
		case <-ctx.Done():
			t.Fatalf("the informer never reports %q", want)
		}
	}
}

func TestAnInformerSeesEachChangeWithoutRelisting(t *testing.T) {
	config := startServer(t)
	for encoding, mediaType := range mediaTypes {
		for streamed, reads := range map[bool][]string{false: {"list", "watch"}, true: {"streamed list"}} {
			t.Run(fmt.Sprintf("%s,WatchList=%t", encoding, streamed), func(t *testing.T) {
				featurestesting.SetFeatureDuringTest(t, features.WatchListClient, streamed)
				ctx, namespace := deadline(t), newNamespace(t, config)
				client, record := recordedClient(t, config, mediaType)
				configMaps := client.CoreV1().ConfigMaps(namespace)
				must(configMaps.Create(ctx, configMap("a", "yes", "1"), metav1.CreateOptions{}))
				must(configMaps.Create(ctx, configMap("b", "no", "1"), metav1.CreateOptions{}))

				expect := startInformer(t, client, namespace)
				expect("add a=1")
				must(configMaps.Update(ctx, configMap("a", "yes", "2"), metav1.UpdateOptions{}))
				expect("update a=2")
				must(configMaps.Update(ctx, configMap("b", "yes", "2"), metav1.UpdateOptions{}))
				expect("add b=2")
				must(configMaps.Update(ctx, configMap("b", "no", "3"), metav1.UpdateOptions{}))
				expect("delete b=2")
				check(t, configMaps.Delete(ctx, "a", metav1.DeleteOptions{}))
				expect("delete a=2")
				record.expectReads(reads...)
			})
		}
	}
}

func TestAStreamedListOfNothingSyncs(t *testing.T) {
	featurestesting.SetFeatureDuringTest(t, features.WatchListClient, true)
	config := startServer(t)
	for _, mediaType := range mediaTypes {
		client, record := recordedClient(t, config, mediaType)
		startInformer(t, client, newNamespace(t, config))
		record.expectReads("streamed list")
	}
}

func TestAPagerReadsOneSnapshot(t *testing.T) {
	config := startServer(t)
	for encoding, mediaType := range mediaTypes {
		t.Run(encoding, func(t *testing.T) {
			ctx := deadline(t)
			client, record := recordedClient(t, config, mediaType)
			configMaps := client.CoreV1().ConfigMaps(newNamespace(t, config))
			var want, got []string
			for i := range 10 {
				want = append(want, summary(must(configMaps.Create(ctx, configMap(fmt.Sprint("m", i), "yes", "old"), metav1.CreateOptions{}))))
			}
			page := 0
			pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				if page++; page == 2 {
					must(configMaps.Create(ctx, configMap("m5-late", "yes", "new"), metav1.CreateOptions{}))
					must(configMaps.Update(ctx, configMap("m6", "yes", "new"), metav1.UpdateOptions{}))
					must(0, configMaps.Delete(ctx, "m7", metav1.DeleteOptions{}))
				}
				return configMaps.List(ctx, options)
			})
			pages.PageSize = 4
			check(t, pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selected}, func(object runtime.Object) error {
				got = append(got, summary(object))
				return nil
			}))
			if !slices.Equal(got, want) {
				t.Errorf("the pages hold %q, not %q", got, want)
			}
			record.expectReads("list", "list", "list")
		})
	}
}
