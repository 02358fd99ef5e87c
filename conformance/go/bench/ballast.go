// More data than the cache's budget. Pods alone cannot be relied on for that, since the cache compresses them.

package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
)

const (
	ballastPath  = "/api/v1/namespaces/default/configmaps"
	ballastBytes = 64 * kib
	// The ballast is this many times the budget.
	ballastFactor = 1.25
)

// noise gives bytes that cannot be compressed, and the same ones each time.
func noise(of string, index, size int) []byte {
	data := make([]byte, size)
	// Reading from this generator cannot fail.
	_, _ = rand.NewChaCha8([32]byte([]byte(digest(of, index)))).Read(data)
	return data
}

// ballast gives text that LZ4 cannot shrink.
func ballast(index int) []byte {
	return base64.RawStdEncoding.AppendEncode(nil, noise("ballast", index, ballastBytes/4*3))
}

func (t *trial) measureOutgrown(ctx context.Context, idle float64) error {
	count := int(ballastFactor * float64(t.CacheMiB) * mib / ballastBytes)
	// A collection that has been read is cached as it grows.
	if err := t.admin.call(ctx, request{path: ballastPath}, nil); err != nil {
		return err
	}
	_, err := timeEach(ctx, count, 8, func(ctx context.Context, index int) error {
		return t.admin.call(ctx, post(ballastPath, `{"metadata": {"name": "ballast-%08d"}, "data": {"noise": "%s"}}`, index, ballast(index)), nil)
	})
	if err != nil {
		return err
	}
	err = t.admin.stream(ctx, request{path: ballastPath}, func(body io.Reader) error {
		list := scanStream(body)
		for index := range count {
			text := ballast(index)
			err := list.seek(text[:32])
			if err == nil {
				err = list.take(text)
			}
			if err != nil {
				return fmt.Errorf("ballast %d is missing or damaged: %.200s", index, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := pause(ctx, t.Idle/2); err != nil {
		return err
	}
	if err := t.recordMemory("outgrown-memory", "VmRSS", idle); err != nil {
		return err
	}
	return t.measureCache(ctx, "outgrown-cache")
}
