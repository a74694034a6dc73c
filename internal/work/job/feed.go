package job

import (
	"context"
	"fmt"
	"time"

	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/sys/sleep"
)

// feed passes on the turns that are sent, until the job is closed. What fails is tried again.
func (r *runner) feed(ctx context.Context, inbox *run.Inbox) {
	for fed := 0; sleep.For(ctx, pollEvery); {
		j, err := r.load(ctx, r.Job.ID)
		if err != nil {
			continue
		}
		if fed < j.Sent {
			messages, _ := r.DB.JobMessages(ctx, j.ID, fed)
			for _, message := range messages {
				r.idleSince.Store(0)
				inbox.FollowUp(message)
			}
			fed += len(messages)
		}
		if j.Closed && fed >= j.Sent {
			inbox.Close()
			return
		}
		if since := r.idleSince.Load(); r.CloseAfter > 0 && since > 0 && time.Since(time.UnixMilli(since)) > r.CloseAfter {
			_, _ = r.update(ctx, j.ID, r.closeIdle)
		}
	}
}

func (r *runner) closeIdle(j *Job) error {
	if !j.Closed {
		j.Closed = true
		j.Warnings = append(j.Warnings, fmt.Sprintf("the job was closed after %s with no further turn; to go on, start one with the session id %s", r.CloseAfter, j.Session))
	}
	return nil
}
