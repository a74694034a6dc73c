package job

import "context"

// Host sees a job through in this process, as the child of a run here, and returns it once it has
// finished. It takes none of the project's slots, of which its lead may hold the last: it starts when
// turn returns.
func (b *Board) Host(ctx context.Context, o Order, turn func(context.Context) error, worker Worker) (*Job, error) {
	o.Job.Project, o.Job.Attached = b.Project, true
	// Whatever was asked for is on record, even if it is canceled at once.
	lock, err := b.register(context.WithoutCancel(ctx), &o.Job)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return (&runner{Board: b, Order: o, turn: turn}).see(ctx, worker)
}
