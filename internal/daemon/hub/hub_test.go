package hub

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// drain reads all that is kept after cursor.
func drain(t *testing.T, h *Hub, cursor int64) (all Batch) {
	t.Helper()
	for all.Cursor = cursor; all.Cursor != h.Cursor(); {
		b, err := h.Read(t.Context(), all.Cursor)
		if err != nil {
			t.Fatal(err)
		}
		all = Batch{append(all.Envelopes, b.Envelopes...), b.Cursor, all.Dropped || b.Dropped, all.Gap || b.Gap}
	}
	for i := 1; i < len(all.Envelopes); i++ {
		if all.Envelopes[i].Seq <= all.Envelopes[i-1].Seq {
			t.Fatalf("event %d is out of order", i)
		}
	}
	return all
}

func TestASlowReaderLosesOnlyDeltasAndIsTold(t *testing.T) {
	h := New()
	defer h.Close()
	start, delta := h.Cursor(), strings.Repeat("x", MaxDeltaBytes/300)
	for range 400 {
		h.Publish("s", "kept", "event", false)
		h.Publish("s", "delta", delta, true)
	}
	got, counts := drain(t, h, start), map[string]int{}
	for _, e := range got.Envelopes {
		counts[e.TurnID]++
	}
	if counts["kept"] != 400 || counts["delta"] >= 300 || !got.Dropped || got.Gap {
		t.Errorf("got %v, dropped %t, gap %t", counts, got.Dropped, got.Gap)
	}
	if recent := drain(t, h, h.Cursor()-10); len(recent.Envelopes) != 10 || recent.Dropped {
		t.Errorf("a reader that kept up got %d events, dropped %t", len(recent.Envelopes), recent.Dropped)
	}
}

func TestAReaderWaitsAndOldEventsAreLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New()
		defer h.Close()
		start := h.Cursor()
		time.AfterFunc(time.Second, func() { h.Publish("s", "t", "event", false) })
		if b, err := h.Read(t.Context(), start); err != nil || len(b.Envelopes) != 1 {
			t.Fatalf("got %+v, %v", b, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 2*MaxAge)
		defer cancel()
		if _, err := h.Read(ctx, h.Cursor()); err == nil {
			t.Fatal("a read ended with nothing new")
		}
		for _, cursor := range []int64{start, h.Cursor() + 5} {
			if b := drain(t, h, cursor); len(b.Envelopes) > 0 || !b.Gap {
				t.Errorf("from %d: got %+v, want only a gap", cursor-start, b)
			}
		}
	})
}
