// An etcd cluster of the test's own.

package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

type member struct {
	*process
	url string
}

type etcd []member

func launchEtcd(t *testing.T, size int) (members etcd) {
	var peers []string
	for i := range size {
		peers = append(peers, fmt.Sprintf("m%d=http://127.0.0.1:%s", i, reservePort(t)))
	}
	for _, entry := range peers {
		name, peer, _ := strings.Cut(entry, "=")
		url := "http://127.0.0.1:" + reservePort(t)
		m := member{url: url, process: newProcess(t, "etcd", "--name", name, "--data-dir", t.TempDir(), "--log-level", "error",
			"--listen-client-urls", url, "--advertise-client-urls", url,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", strings.Join(peers, ","))}
		m.start()
		members = append(members, m)
	}
	members.awaitHealth(t)
	return members
}

func (members etcd) urls() string {
	var urls []string
	for _, m := range members {
		urls = append(urls, m.url)
	}
	return strings.Join(urls, ",")
}

// role says whether the member knows of a leader, and whether it is that leader.
func (m member) role() (led, leads bool) {
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	response, err := web.Post(m.url+"/v3/maintenance/status", "application/json", strings.NewReader("{}"))
	if err != nil {
		return false, false
	}
	defer response.Body.Close()
	var status struct {
		Header struct {
			Member string `json:"member_id"`
		}
		Leader string
	}
	led = json.NewDecoder(response.Body).Decode(&status) == nil && status.Leader != ""
	return led, led && status.Leader == status.Header.Member
}

func (members etcd) awaitHealth(t *testing.T) {
	for _, m := range members {
		await(t, "a member to join", func() bool {
			led, _ := m.role()
			return led
		})
	}
}

func (members etcd) leader(t *testing.T) (leader member) {
	await(t, "a leader", func() bool {
		for _, leader = range members {
			if _, leads := leader.role(); leads {
				return true
			}
		}
		return false
	})
	return leader
}
