package team

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/belay/belay/internal/event"
)

func TestOnlyAWholeAnswerAndAWellFormedClaimAreASuccess(t *testing.T) {
	const claim = `{"outcome":"succeeded","answer":"ok {}"}`
	for _, c := range []struct {
		said    string
		writer  bool
		failure string
	}{
		{"words", false, ""},
		{" \n", false, "empty"},
		{strings.Repeat("x", maxAnswerBytes+1), false, "longer than"},
		{claim, true, ""},
		{"I used {braces}.\n```json\n" + claim + "\n```\n", true, ""},
		{claim + " But not really.", true, "does not end with"},
		{`{"outcome":"succeeded","answer":" "}`, true, "does not end with"},
		{`{"outcome":"succeeded","answer":"ok","except":"the tests"}`, true, "does not end with"},
		{`{"outcome":"done","answer":"ok"}`, true, "does not end with"},
		{`{"outcome":"blocked","answer":"no key"}`, true, "outcome is blocked"},
	} {
		a := judge(&event.Result{Result: c.said, StopReason: event.StopEndTurn}, c.writer)
		if (a.failure == "") != (c.failure == "") || !strings.Contains(a.failure, c.failure) || len(a.text) > maxAnswerBytes {
			t.Errorf("%.80q: the failure is %q, want %q", c.said, a.failure, c.failure)
		}
	}
	if a := judge(&event.Result{Result: claim, StopReason: event.StopMaxTurns}, true); a.failure == "" {
		t.Error("a claim outweighed the run's own end")
	}
}

func TestMessagesAreBoundedAndSiblingsNeverWaitForEachOtherInVain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		boxes := newMail([]Child{{Name: "a"}, {Name: "b"}})
		got := make(chan []string)
		go func() { got <- boxes[0].Wait(t.Context()) }()
		synctest.Wait()
		if messages := boxes[1].Wait(t.Context()); messages != nil {
			t.Errorf("got %q from a sibling that waits", messages)
		}
		for range MaxMessages {
			if err := boxes[1].Send(Everyone, "hello"); err != nil {
				t.Fatal(err)
			}
		}
		if messages := <-got; len(messages) == 0 || boxes[1].Send("a", "one more") == nil || boxes[0].Send("b", strings.Repeat("x", MaxMessageBytes+1)) == nil {
			t.Errorf("a limit was passed, or nothing came: %q", messages)
		}
	})
}
