// Compares the lists that a strategic merge patch leaves with those that Go's library leaves.

package tests

import (
	"encoding/json"
	"math/rand"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

func someOf(random *rand.Rand, most int, item func() any) []any {
	items := []any{}
	for range random.Intn(most + 1) {
		items = append(items, item())
	}
	return items
}

// Keys repeat in real lists: a container may set a variable twice, or open one port for both TCP and UDP.
func TestStrategicMergeLeavesTheSameOrder(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	name := func() any { return pick(random, "a", "b", "c", "d", "e") }
	key := func() any { return map[string]any{"name": name()} }
	variable := func() any { return map[string]any{"name": name(), "value": pick(random, "1", "2", "3", "4")} }
	change := func() any {
		return pick(random, variable(), variable(), variable(), any(map[string]any{"name": name(), "$patch": "delete"}))
	}
	for range rounds(4000) {
		var goType any = corev1.Container{}
		typeName, list, changed, ordered := "api.core.v1.Container", "env", change, key
		items := append(someOf(random, 5, variable), variable())
		if random.Intn(4) == 0 {
			goType, typeName, list, changed, ordered = corev1.NodeSpec{}, "api.core.v1.NodeSpec", "podCIDRs", name, name
			// Where Go leaves the values of a set that had one twice depends on the spare capacity of a slice.
			items = []any{"d", "a", "c", "e"}[random.Intn(4):]
		}
		object, patch := map[string]any{list: items}, map[string]any{}
		if random.Intn(5) > 0 {
			patch[list] = someOf(random, 3, changed)
		}
		if random.Intn(2) == 0 {
			// Under an empty order, Go sorts new items with a comparison that contradicts itself.
			patch["$setElementOrder/"+list] = append(someOf(random, 5, ordered), ordered())
		}
		pair := must(json.Marshal([]any{object, patch}))
		want, err := strategicpatch.StrategicMergePatch(must(json.Marshal(object)), must(json.Marshal(patch)), goType)
		if got := codec.run("strategic", typeName, pair); (err == nil) != (got.Error == "") || string(got.Output) != string(want) {
			t.Errorf("%s\n gives %s %s\n and not %s %v", pair, got.Output, got.Error, want, err)
		}
	}
}
