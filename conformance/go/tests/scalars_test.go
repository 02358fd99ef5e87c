// Compares quantities, times, durations and base64 with Go's, on random text.

package tests

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func randomText(random *rand.Rand, longest int, pieces ...string) string {
	text := ""
	for range random.Intn(longest + 1) {
		text += pick(random, pieces...)
	}
	return text
}

// mistype replaces, inserts or removes one byte in half of the cases.
func mistype(random *rand.Rand, text string, letters ...string) string {
	if text == "" || random.Intn(2) == 0 {
		return text
	}
	at := random.Intn(len(text))
	return text[:at] + randomText(random, 1, letters...) + text[at+random.Intn(2):]
}

func randomQuantity(random *rand.Rand) string {
	digits := func() string { return randomText(random, 3, "0", "0", "1", "5", "9", "24", "000", "1024") }
	return pick(random, "", "", "", "+", "-") + digits() + pick(random, "", "."+digits()) +
		pick(random, "", "", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e0", "e3", "E4", "e-2", "e+6", "e-12", "K", "e", "x", "mm")
}

func TestQuantitiesAreGos(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	// From here on Go drops the suffix, and with it the amount.
	tooLarge := resource.MustParse("500E")
	for range rounds(5000) {
		texts := [2]string{randomQuantity(random), randomQuantity(random)}
		input := []byte(texts[0] + " " + texts[1])
		left, err := resource.ParseQuantity(texts[0])
		right, rightErr := resource.ParseQuantity(texts[1])
		if err == nil {
			err = rightErr
		}
		if err != nil {
			codec.expect("quantities", "", input, nil, err)
			continue
		}
		rounded, sum, difference := left.DeepCopy(), left.DeepCopy(), left.DeepCopy()
		rounded.RoundUp(resource.Milli)
		sum.Add(right.DeepCopy())
		difference.Sub(right.DeepCopy())
		if size := max(sum.AsApproximateFloat64(), -sum.AsApproximateFloat64(), difference.AsApproximateFloat64(), -difference.AsApproximateFloat64()); size < tooLarge.AsApproximateFloat64() {
			want := fmt.Sprintf("%s %s %s %s %d", &left, &rounded, &sum, &difference, left.Cmp(right))
			codec.expect("quantities", "", input, []byte(want), nil)
		}
	}
}

func TestDurationsAreGos(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	for range rounds(2000) {
		text := pick(random, "", "", "-", "+") + mistype(random, randomText(random, 3,
			"0", "1h", "90m", "1.5s", ".25ms", "7.us", "999ns", "0.000001h", "2562047h", "47m16.854775807s"), ".", "d", "0")
		duration, err := time.ParseDuration(text)
		codec.expect("duration", "", []byte(text), []byte(duration.String()), err)
	}
}

func TestTimesAndBytesAreGos(t *testing.T) {
	codec, random := startTranscoder(t), seeded(t)
	compare := func(typeName string, object message, format, text string) {
		input := fmt.Appendf(nil, format, text)
		if err := json.Unmarshal(input, object); err != nil {
			codec.expect("json", typeName, input, nil, err)
		} else {
			codec.expect("json", typeName, input, stored(object), nil)
		}
	}
	for range rounds(2000) {
		text := pick(random, "2024-02-29", "1969-12-31", "2023-02-28") + "T" + pick(random, "23:59:59", "00:00:00") +
			pick(random, "", ".5", ".123456", ".123456", ".1234567891") + pick(random, "Z", "+00:00", "-05:30", "+24:00")
		text = mistype(random, text, "0", "1", "3", "6", "9", ",", " ", "t", "z")
		compare("apimachinery.pkg.apis.meta.v1.ObjectMeta", &metav1.ObjectMeta{}, `{"creationTimestamp":%q}`, text)
		compare("api.coordination.v1.LeaseSpec", &coordinationv1.LeaseSpec{}, `{"renewTime":%q}`, text)
		letters := randomText(random, 5, "YWJj", "YQ", "Y", "=", "==", "\n", "/+", "-", " ")
		compare("api.core.v1.Secret", &corev1.Secret{}, `{"data":{"a":%q}}`, letters)
	}
}
