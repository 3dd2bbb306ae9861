package applyconfirm

import (
	"slices"
	"testing"
	"time"

	"github.com/uapi/uapi/openwrt"
)

func TestRetriesSlowDownForOneWindowOnly(t *testing.T) {
	var retry backoff
	var tries []int
	for second := range 100 {
		if retry.due("first", openwrt.Instant{Uptime: time.Duration(second) * time.Second}) {
			tries = append(tries, second)
		}
	}
	if want := []int{0, 1, 2, 4, 8, 16, 32, 62, 92}; !slices.Equal(tries, want) {
		t.Errorf("tried at %v, want %v", tries, want)
	}
	if !retry.due("second", openwrt.Instant{Uptime: 100 * time.Second}) {
		t.Error("another window must not wait for the first one's next try")
	}
}

func TestSupervisorCountsOnlyWhileItLivesAndBeats(t *testing.T) {
	r := newRouter(t)
	if !r.store.supervised(0) {
		t.Error("one that beats does not count")
	}
	r.now.Uptime += heartbeatTimeout + 1
	if r.store.supervised(0) {
		t.Error("one that is stuck counts")
	}
	r.pass(0)
	r.beats.stop()
	if r.store.supervised(0) {
		t.Error("one that has ended counts")
	}
}
