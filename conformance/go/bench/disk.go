// The disk under the servers' directories.

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// disk is any directory on it.
type disk string

// flush writes the dirty pages out, so that the next write to any of them is counted.
func (d disk) flush() error {
	directory, err := os.Open(string(d))
	if err != nil {
		return err
	}
	defer directory.Close()
	return unix.Syncfs(int(directory.Fd()))
}

// written gives the bytes that the device has taken from anyone. A file system without a device of its own, such as an
// overlay, gives os.ErrNotExist.
func (d disk) written() (float64, error) {
	var status unix.Stat_t
	if err := unix.Stat(string(d), &status); err != nil {
		return 0, err
	}
	path := fmt.Sprintf("/sys/dev/block/%d:%d/stat", unix.Major(status.Dev), unix.Minor(status.Dev))
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	const sectorsWritten, sector = 6, 512
	counters := strings.Fields(string(text))
	if len(counters) <= sectorsWritten {
		return 0, fmt.Errorf("%s has too few fields", path)
	}
	sectors, err := strconv.ParseFloat(counters[sectorsWritten], 64)
	return sectors * sector, err
}

// syncTime gives the median milliseconds of the cheapest durable write: one page overwritten and synced.
func (d disk) syncTime(times int) (float64, error) {
	file, err := os.CreateTemp(string(d), "sync")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var samples []float64
	page := make([]byte, 4*kib)
	for range times {
		began := time.Now()
		if _, err := file.WriteAt(page, 0); err != nil {
			return 0, err
		}
		if err := unix.Fdatasync(int(file.Fd())); err != nil {
			return 0, err
		}
		samples = append(samples, milliseconds(time.Since(began)))
	}
	return median(samples), nil
}
